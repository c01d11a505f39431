"""Learning a profile: search the picture, propose gauges, keep those that read best."""
