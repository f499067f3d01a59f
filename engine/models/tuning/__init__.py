"""What the tuned models share: inner folds, a ridge solver, recalibration and the choice of columns."""
