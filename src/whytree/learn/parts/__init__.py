"""Learning parts from token grids. `finding` starts them from labels, `pointing` from places."""
