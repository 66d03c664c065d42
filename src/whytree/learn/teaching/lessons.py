"""Old names, until their users have moved."""

from typing import Any

from whytree.learn.teaching import concepts

teach: Any = concepts.teach
