"""A fitted model as spreadsheet formulas."""
