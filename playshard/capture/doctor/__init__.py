"""Check whether this machine can record, and report it in words that are safe to publish."""
