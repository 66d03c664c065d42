"""Parts: linear detectors over patch tokens. `fit.py` gives a task's, and is the place to start.

A part starts from patches that recur in a class (`search.py`), or from places that a person pointed
at (`taught.py`). From there both are trained (`training.py`) and checked (`calibration.py`) alike.
"""
