"""The default method: a few concepts for each branch, which describe it before they predict it."""
