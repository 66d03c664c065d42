"""Readers of the data sets that the papers use, as they are downloaded."""
