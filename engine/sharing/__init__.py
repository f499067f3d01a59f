"""Links, bundles and the review store."""
