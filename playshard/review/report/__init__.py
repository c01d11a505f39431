"""`playshard report`: one HTML file, made from a sample of a dataset or of recordings."""
