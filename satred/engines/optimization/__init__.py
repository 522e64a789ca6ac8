"""Minimum and cheapest reducts, their ties and their ranking, by any engine."""
