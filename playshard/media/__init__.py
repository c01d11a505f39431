"""Decoding and encoding video. No other package does either."""
