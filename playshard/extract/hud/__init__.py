"""Reading actions and numbers off a game's HUD, guided by a profile that locates its gauges."""
