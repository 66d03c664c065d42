"""Concept files: lists of phrases and questions as text, tables, JSON or YAML."""
