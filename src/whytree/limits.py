"""Sizes past which input is refused. Each lies well above real use."""

MAX_CLASSES = 10_000
MAX_CONCEPTS = 200_000
MAX_TREE_DEPTH = 200
MAX_MODEL_BYTES = 2 * 2**30
MAX_MODEL_HEADER_BYTES = 64 * 2**20
