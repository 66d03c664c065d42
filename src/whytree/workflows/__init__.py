"""The steps of each job, in order."""
