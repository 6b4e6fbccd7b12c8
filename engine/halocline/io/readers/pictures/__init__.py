"""Videos, stills and stacks."""
