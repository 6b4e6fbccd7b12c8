"""How well a decoder does on messages that are known."""
