"""What each model learned from every row of the training table, in the user's units."""
