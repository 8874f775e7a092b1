"""Neural networks for regression, classification and compression. They know nothing of planets."""
