"""The commands `download` and `experiment`."""
