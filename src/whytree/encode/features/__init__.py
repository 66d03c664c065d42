"""What may be asked of an encoder by name, and how each is computed, kept and exported."""
