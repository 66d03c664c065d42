"""Images, labels, concept files and embedding files on disk.

`reading` opens DATA in three steps, each with a package that imports only those before it:

1. `finding/` lists the files, unpacking archives and following a table's paths.
2. `labels/` reads a file of labels, as a table or as a tool exports it.
3. `layouts/` works out how a folder holds its classes.

`splits` and `groups` decide what is learned from, and what is held out together.
`images` later turns each file into pixels, through `decoding/`.
"""
