"""The places of parts, as in `Parts.boxes`, in shares of the picture's width and height."""

import numpy as np

from whytree.encode.networks.graph import Form, Graph, Tensor
from whytree.model.kinds.parts import LARGEST_PLACE, MARGIN, NEARLY, Parts
from whytree.model.model import Model

_CELLS = 256


def add_boxes(model: Model, present: Tensor) -> None:
    """(images, concepts, places, 4), filled up with zeros. A model without parts gets none."""
    graph, add = present.graph, present.graph.add
    if not (blocks := [block for block in model.bank.blocks if isinstance(block, Parts)]):
        return
    found = [
        _boxes(one, present.take([*map(model.concepts.index, one.names)], 1)) for one in blocks
    ]
    most = add("Max", *(boxes.length(2) for boxes in found))
    found = [add("Pad", one, graph.shape(*[0] * 6, most - one.length(2), 0)) for one in found]
    with_blank = add("Pad", add("Concat", *found, axis=1), [0, 0, 0, 0, 0, 1, 0, 0])
    names = [name for block in blocks for name in block.names]
    rows = [names.index(name) if name in names else -1 for name in model.concepts]
    graph.output("boxes", with_blank.take(rows, axis=1), len(rows), "places", 4)


def _boxes(parts: Parts, present: Tensor) -> Tensor:
    """Each patch learns the extremes of its place, and the place's last patch then reports them."""
    graph, add = present.graph, present.graph.add
    logits = graph[parts.maps_to_onnx(graph)].transpose(0, 3, 1, 2)
    height, width = logits.length(2), logits.length(3)
    is_inside = (logits > parts.faint[:, None, None]) & present.reshape(0, 0, 1, 1)
    logits, is_inside = (one.reshape(-1, 1, height, width) for one in (logits, is_inside))
    ones = add("Expand", 1.0, add("Shape", logits))
    # How far a patch reaches from the right, the bottom, the left and the top.
    reach = [add("CumSum", ones, axis, reverse=back) for back in (1, 0) for axis in (3, 2)]
    number = add("CumSum", ones.reshape(0, -1), 1)
    strength = add("Relu", logits - NEARLY) + 1.0
    own = add("Concat", *reach, strength, number.reshape(0, 1, height, width), axis=1)
    known = add("Loop", "", True, own * is_inside.astype(np.float32), body=_spreading())
    known = known.reshape(0, 6, -1)

    is_last = add("Equal", known.take(5, axis=1), number)
    peaks = add("Where", is_last, known.take(4, axis=1) - 1.0, 0.0)
    most = add("ReduceMax", add("ReduceSum", add("Sign", peaks), [1]), keepdims=0)
    order = add("TopK", peaks, add("Max", most.astype(np.int64), [1]), results=2)
    is_place = add("Sign", add("GatherElements", peaks, order, axis=1)).reshape(0, 0, 1)
    edges = known.take(range(4), axis=1).transpose(0, 2, 1)
    edges = add("GatherND", edges, order.reshape(0, 0, 1), batch_dims=1)
    sides = add("Concat", width, height, width, height, axis=0).astype(np.float32)
    shares = add("Min", (edges + MARGIN) / sides, 1.0)
    boxes = _unless_all_over(add("Where", np.arange(4) < 2, 1.0 - shares, shares) * is_place)
    return boxes.reshape(-1, len(parts.names), boxes.length(1), 4)


def _spreading() -> Graph:
    """A loop's body: each positive value becomes the highest about it, until none changes."""
    body = Graph("spreading")
    add, before, maps = body.add, body["before"], Form((None,) * 4)
    body.inputs = {"round": Form((), np.int64), "went_on": Form((), bool), before: maps}
    after = add("MaxPool", before, kernel_shape=[3, 3], pads=[1, 1, 1, 1]) * add("Sign", before)
    goes_on = add("ReduceMax", after - before, keepdims=0) > 0.0
    body.outputs = {goes_on: Form((), bool), after: maps}
    return body


def _unless_all_over(boxes: Tensor) -> Tensor:
    add, centres = boxes.graph.add, (np.arange(_CELLS) + 0.5) / _CELLS
    left, top, right, bottom = (
        (boxes.take([at], axis=2) < centres).astype(np.float32) for at in range(4)
    )
    covered = add("Sign", (top - bottom).transpose(0, 2, 1) @ (left - right))
    return add("Where", add("ReduceMean", covered, axes=[1, 2]) > LARGEST_PLACE, 0.0, boxes)
