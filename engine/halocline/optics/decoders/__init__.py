"""The rival methods that turn video into messages."""
