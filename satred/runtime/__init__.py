"""What every computation needs: deadlines, progress, scheduling, compiled kernels and output files."""
