"""The one path from a table and Settings to a Comparison."""
