"""The labeller, a model that infers actions from video: training one, and labelling with it."""
