"""Results as sentences, tables and figures."""
