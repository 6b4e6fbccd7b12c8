"""From lines and modulation to the vessels that made them."""
