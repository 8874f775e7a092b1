"""Priors, problems, results and the methods that connect them."""
