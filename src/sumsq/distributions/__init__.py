"""Tail probabilities and quantiles, from numpy and `scipy.special` alone."""
