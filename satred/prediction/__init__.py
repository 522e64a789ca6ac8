"""Prediction from sampled minimal rules, and the ranking of attributes by them."""
