"""How well a method does on scenes whose truth is known."""
