"""The solvers that only the papers' recipes use."""
