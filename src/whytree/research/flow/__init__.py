"""The stages of a Concept Flow Model: allocation, selection and training."""
