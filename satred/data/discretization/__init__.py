"""Discretization of numeric columns, by bins or by a radius."""
