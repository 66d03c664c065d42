"""The steps that several tasks share."""
