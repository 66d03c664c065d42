"""What the readers find in a file, where going through a fit would be slow.

The readers' tests reach the package's insides only through this module.
"""

import numpy as np

from whytree.data import concept_files, documents, images, reading, tables, taxonomy
from whytree.data.image_set import ImageSet
from whytree.marks import matching, table, writing

read_images, read_inputs = reading.read_images, reading.read_inputs
read_concept_file, read_questions = concept_files.read_concept_file, concept_files.read_questions
read_document, read_taxonomy = documents.read_document, taxonomy.read_taxonomy
write_taxonomy, read_marks, csv_writer = (
    taxonomy.write_taxonomy,
    table.read_marks,
    tables.csv_writer,
)
prepare_image, fingerprint, pixel_count = (
    images.prepare_image,
    images.fingerprint,
    images.pixel_count,
)
editing = writing.editing


def splits_of(path, **options):
    """Each split's images, read as DATA."""
    found = {}
    for example in read_images(path, **options).examples():
        found.setdefault(example.split, []).append(example)
    return found


def labels_of(path, **options):
    """Each file's label or labels, by the file's name."""
    return {one.source.name: one.label for one in read_images(path, **options).examples()}


def inputs_of(paths):
    return [example for images in read_inputs(paths) for example in images.examples()]


def marks_of(path, classes):
    """The concepts of a table of marks, and their values for these classes."""
    images = ImageSet.of_vectors(np.eye(len(classes)), "").labelled(classes)
    marks = matching.match(read_marks(path), images)
    assert [key.partition(":")[2] for key in marks.keys] == list(classes)
    return tuple(marks.concepts), marks.values


def marks_in(path, images, **options):
    """A table's marks, with a row for each of these images."""
    return matching.match(read_marks(path, missing_ok=True), images, **options).on(images)


def record(path, images, *marks):
    """Write answers as `ask` and the app do: each is a row, a concept and an answer."""
    with editing(path, images) as sheet:
        sheet.record(writing.Mark(*mark) for mark in marks)
