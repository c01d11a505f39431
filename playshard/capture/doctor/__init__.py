"""Trying whether this machine can record, in words that are safe to publish."""
