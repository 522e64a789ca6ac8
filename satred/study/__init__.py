"""Comparison of heuristics with exact results, and the reports and figures that present it."""
