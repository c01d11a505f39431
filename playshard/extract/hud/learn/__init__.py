"""Learning a HUD profile: search the picture, propose gauges, and keep those that read best."""
