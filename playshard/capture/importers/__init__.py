"""Footage and logs that other programs recorded. One module reads each kind of log."""
