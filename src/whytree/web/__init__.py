"""The servers of `whytree teach` and `whytree serve`, which translate between HTTP and `tasks`."""
