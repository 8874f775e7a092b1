"""The star, the planet and its atmosphere, and the transit model made of them."""
