"""How well a method does on sound whose lines are known."""
