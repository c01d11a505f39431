"""How long an input takes to reach the screen."""
