"""Recording live play: the screen and the controls on one clock."""
