"""The pictures of the sound, and what is drawn over them."""
