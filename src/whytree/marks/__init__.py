"""Marks say whether a concept is visible in an image. A mark belongs to the image's content.

`marks` has the values, which a model keeps; `table` reads them from a file or a data frame;
`matching` turns that into marks, with the content `keys` of the images that its rows name; and
`writing` records new answers in the user's table.
"""
