from whytree.data.image_set import Label, Taxonomy
from whytree.data.layouts.example import Example
from whytree.names import composed, printable, tidy

__all__ = ["Example", "Label", "Taxonomy", "composed", "printable", "tidy"]
