"""Log-linear models of agreement on categorical scales."""
