"""Telling which map a recording shows, by its minimap or its scenery."""
