"""What may go into a dataset: selection, filters, duplicates, splits and privacy."""
