"""Fitting: a `Task` of arrays goes in, and a `Model` comes out.

`recipes.py` says what a method provides, and `tree/` is the default one. Beside plain phrases, it
weighs the concepts of `answers.py`, `teaching/` and `parts/`, which know nothing of trees.
"""
