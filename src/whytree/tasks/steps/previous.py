"""OLD"""

from whytree.data.image_set import ImageSet
from whytree.model.model import Model
from whytree.model.renaming import with_classes_renamed
from whytree.tasks.steps.classes import new_class_names


def following_its_images(previous: Model, images: ImageSet) -> Model:
    """The model with each class called what its images are called now."""
    return with_classes_renamed(previous, new_class_names(previous, images))
