"""The comparison, and all that is worked out from its result."""
