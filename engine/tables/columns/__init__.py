"""From the cells of a column to its kind and its values."""
