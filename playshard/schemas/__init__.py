"""The stored data and its files."""
