"""Where phrases come from, how they are cleaned, and how nodes get their names."""
