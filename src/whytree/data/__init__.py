"""Images with their labels, and the files that hold them.

`reading` turns any path into an `ImageSet`, by way of `layouts/` or of `embeddings`. `splits` and
`groups` decide what is learned from, and what is held out together. `images` later turns each
picture into pixels, through `decoding/`. `text`, `tables` and `documents` parse for all of them.
`features` and `grids` are what an encoder makes of the pixels, and the caches keep those on disk.
"""
