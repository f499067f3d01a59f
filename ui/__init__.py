"""Session state, caching, and the controls that pages share."""
