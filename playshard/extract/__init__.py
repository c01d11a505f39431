"""Reading pixels: gauges, text, profile learning and sync."""
