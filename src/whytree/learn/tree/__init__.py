"""The default method: a few concepts for each branch, which describe it before they predict it.

`recipe.py` has the steps of a fit, and `objective.py` what it minimises. Unless its own comment
says otherwise, a constant in this package was chosen by accuracy on held-out training images.
"""
