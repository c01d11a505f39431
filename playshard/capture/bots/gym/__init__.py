"""Gymnasium: any environment that can draw itself."""
