"""The textbook comparison as functions over partitions, for tables that no one machine holds."""
