"""Estimating the number of reducts, by sampling the search tree."""
