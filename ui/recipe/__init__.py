"""The recipe's controls on the Data page. They write the formulas that --where and --derive take."""
