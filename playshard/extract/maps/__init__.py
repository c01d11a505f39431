"""Telling which map a recording shows."""
