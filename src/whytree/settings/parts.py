"""Settings of the concepts that are places in the picture."""

from pydantic import Field

from whytree.settings.base import Group


class PartsSettings(Group):
    enabled: bool = True
    """Offer parts beside words. A model with parts takes pictures, and no embeddings."""
    unless_explained: float = Field(0.9, ge=0, le=1)
    """A class gets no parts if words alone get this share of its training pictures right."""
    scale: float | None = Field(None, ge=0.01, le=8)
    """Look for parts in pictures of this many times their own size. Unset, the fit chooses."""
    keep_crops: bool = False
    """Keep in the model a few crops of training pictures for each part, to show it anywhere."""
