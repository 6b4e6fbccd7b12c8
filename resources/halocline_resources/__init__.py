"""Files that ship with the product: weights, icons, the theme and the manual."""

from pathlib import Path

ROOT = Path(__file__).parent


def manual_folder() -> Path:
    """A wheel or installer holds a copy of docs/; an editable install reads the checkout's."""
    shipped = ROOT / "manual"
    return shipped if shipped.is_dir() else ROOT.parents[1] / "docs"
