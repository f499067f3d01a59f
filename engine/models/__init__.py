"""The four classifiers and the class moments they share."""
