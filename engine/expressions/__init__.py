"""One expression tree, its evaluator, and a printer for each target."""
