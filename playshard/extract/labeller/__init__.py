"""A model that tells actions from the frames around them: training it, and labelling with it."""
