"""Old names, until their users have moved."""

# ruff: noqa
# mypy: ignore-errors
from whytree.learn.logistic import Layer as Layer
from whytree.learn.logistic import Loss as Loss
from whytree.learn.logistic import fit_linear as fit_linear
from whytree.learn.logistic import fit_logistic as fit_logistic
