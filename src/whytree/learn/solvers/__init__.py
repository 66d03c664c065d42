"""L-BFGS, and the dense linear layers that it fits."""
