"""The pictures: how the workers make them, their panes, and what is drawn over them."""
