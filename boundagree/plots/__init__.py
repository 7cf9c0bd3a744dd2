"""Results in, matplotlib figures out. Imported on first use, because matplotlib is slow to load."""
