"""What a deployment adds to the tab: its stored search, its store, and `halocline levels`."""
