"""A model to use on new rows: fit it, write and read it as JSON, and apply it."""
