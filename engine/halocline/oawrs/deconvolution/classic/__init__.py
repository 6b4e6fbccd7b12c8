"""The methods that learn nothing, and so check the networks."""
