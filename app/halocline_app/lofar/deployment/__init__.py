"""The long view of a deployment, its stored search, and `halocline levels`."""
