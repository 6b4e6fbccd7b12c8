"""The Lofargram tab."""
