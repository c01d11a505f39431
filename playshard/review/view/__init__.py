"""`playshard view`: the report's page for all clips, from a server on this machine."""
