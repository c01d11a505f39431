"""Results of users' functions: making, storing and checking them."""
