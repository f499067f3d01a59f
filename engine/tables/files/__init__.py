"""From the bytes of each file format to columns of cells."""
