"""Datasets: plan, align, write, verify and load."""
