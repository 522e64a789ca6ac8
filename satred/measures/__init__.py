"""Measures of attribute sets, and the problems that a threshold on one defines."""
