"""From pictures and phrases to features, none of which is computed twice.

Others use `encoder.Encoder`, and `embed` for whole image sets. Behind them, a `checkpoint` gives
the weights of a `network`, which a `runtime` runs. Each of the `features` has a name, and comes
through the one `pipeline`: from the cache if it is there, and else from a pass over the picture.
"""
