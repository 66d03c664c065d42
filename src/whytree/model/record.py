"""Moved to `card`."""

from whytree.model.card import EncoderRecord

__all__ = ["EncoderRecord"]
