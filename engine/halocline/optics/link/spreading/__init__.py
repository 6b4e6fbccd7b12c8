"""The spread code, in which each bit is a pattern of chips or its complement."""
