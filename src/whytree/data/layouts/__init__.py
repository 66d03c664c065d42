"""The ways in which people and tools lay labelled pictures out on disk.

Each layout is read as a list of `Example`s, which `reading` gathers into an `ImageSet`.

- `data_path` finds the place, unpacking `archives` and `shards`.
- `class_folders` labels pictures by where they lie, after `walking` their folder.
- `listings` labels them by a file: a table with its `columns`, or one of the tools' `exports`.
  `locating` finds the pictures that it lists.
- `folder` decides which of the two counts, unless the folder is a `published` data set.
- `multilabel` joins the rows about one picture.
"""
