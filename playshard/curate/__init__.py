"""What may go into a dataset: selection, pseudonyms and redaction."""
