"""A saved model as SQL, Python or a workbook, each printed from the same expressions of a raw row."""
