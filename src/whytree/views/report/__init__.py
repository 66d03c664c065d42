"""One HTML page that opens offline. Python gathers the data; `scripts/` draws it."""
