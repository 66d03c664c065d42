"""What a fitted model is. NumPy only."""
