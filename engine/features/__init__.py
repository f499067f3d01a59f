"""From a typed table to a design matrix: the question, the encoding, and the preparation steps."""
