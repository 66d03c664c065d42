"""Teaching concepts by yes and no (`concepts.py`), and choosing what to ask next (`asking.py`)."""
