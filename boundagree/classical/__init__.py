"""The CCC, kappa, the total deviation index and limits of agreement, computed from the sample."""
