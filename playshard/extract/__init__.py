"""Getting actions and facts from video alone: HUD gauges, a learned labeller, maps and sync."""
