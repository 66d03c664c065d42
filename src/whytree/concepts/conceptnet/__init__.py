"""Concepts from ConceptNet, through its dump or its web API."""
