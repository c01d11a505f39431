"""Telling a game's screens apart, by the edges that come and go with each."""
