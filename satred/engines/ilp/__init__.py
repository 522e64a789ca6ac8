"""The ILP engine: minima through PuLP and HiGHS."""
