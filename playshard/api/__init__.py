"""One function for each command. `playshard` itself exposes them."""
