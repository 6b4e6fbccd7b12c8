"""Files that ship with the product: weights, icons, the theme and the manual."""

from pathlib import Path

ROOT = Path(__file__).parent
