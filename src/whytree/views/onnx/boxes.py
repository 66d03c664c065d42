"""The places of parts, as in `Parts.boxes`, in shares of the picture's width and height."""

import numpy as np

from whytree.encode.graph import Form, Graph
from whytree.encode.onnx_file import TYPE_CODES
from whytree.model.kinds.parts import LARGEST_PLACE, MARGIN, NEARLY, Parts
from whytree.model.model import Model
from whytree.views.onnx.scores import as_floats, columns

_CELLS = 256


def add_boxes(graph: Graph, model: Model, present: str) -> None:
    """(images, concepts, places, 4), filled up with zeros. A model without parts gets none."""
    add, blocks = graph.add, [block for block in model.bank.blocks if isinstance(block, Parts)]
    if not blocks:
        return
    found = [
        _boxes(graph, one, columns(graph, present, list(map(model.concepts.index, one.names))))
        for one in blocks
    ]
    most = add("Max", *(graph.length(boxes, 2) for boxes in found))
    lacking = (add("Sub", most, graph.length(boxes, 2)) for boxes in found)
    found = [
        add("Pad", boxes, graph.shape(0, 0, 0, 0, 0, 0, more, 0))
        for boxes, more in zip(found, lacking, strict=True)
    ]
    padded = add("Pad", add("Concat", *found, axis=1), [0, 0, 0, 0, 0, 1, 0, 0])
    names = [name for block in blocks for name in block.names]
    rows = [names.index(name) if name in names else -1 for name in model.concepts]
    graph.output("boxes", columns(graph, padded, rows), len(rows), "places", 4)


def _boxes(graph: Graph, parts: Parts, present: str) -> str:
    """Each patch learns the extremes of its place, and the place's last patch then reports them."""
    add = graph.add
    logits = add("Transpose", parts.maps_to_onnx(graph), perm=[0, 3, 1, 2])
    height, width = graph.length(logits, 2), graph.length(logits, 3)
    is_inside = add("Greater", logits, parts.faint[:, None, None])
    is_inside = add("And", is_inside, graph.reshape(present, 0, 0, 1, 1))
    logits, inside = (
        graph.reshape(one, -1, 1, height, width) for one in (logits, as_floats(graph, is_inside))
    )
    ones = add("Expand", 1.0, add("Shape", logits))
    # How far a patch reaches from the right, the bottom, the left and the top.
    reach = [add("CumSum", ones, axis, reverse=back) for back in (1, 0) for axis in (3, 2)]
    number = add("CumSum", graph.reshape(ones, 0, 1, -1), 2)
    strength = add("Add", add("Relu", add("Sub", logits, NEARLY)), 1.0)
    own = add("Concat", *reach, strength, add("Reshape", number, add("Shape", ones)), axis=1)
    known = add("Loop", "", True, add("Mul", own, inside), body=_spreading())
    known = graph.reshape(known, 0, 6, -1)

    is_last = add("Equal", columns(graph, known, 5), graph.reshape(number, 0, -1))
    peaks = add("Where", is_last, add("Sub", columns(graph, known, 4), 1.0), 0.0)
    most = add(
        "Max", add("ReduceMax", add("ReduceSum", add("Sign", peaks), [1]), keepdims=0), [1.0]
    )
    order = add("TopK", peaks, add("Cast", most, to=TYPE_CODES["int64"]), results=2)
    is_place = add("Sign", add("GatherElements", peaks, order, axis=1))
    edges = add("Transpose", columns(graph, known, range(4)), perm=[0, 2, 1])
    edges = add("GatherND", edges, graph.reshape(order, 0, 0, 1), batch_dims=1)
    sides = as_floats(graph, add("Concat", width, height, width, height, axis=0))
    shares = add("Min", add("Div", add("Add", edges, MARGIN), sides), 1.0)
    boxes = add("Where", np.arange(4) < 2, add("Sub", 1.0, shares), shares)
    boxes = _unless_all_over(graph, add("Mul", boxes, graph.reshape(is_place, 0, 0, 1)))
    return graph.reshape(boxes, -1, len(parts.names), graph.length(boxes, 1), 4)


def _spreading() -> Graph:
    """A loop's body: each positive value becomes the highest about it, until none changes."""
    body = Graph("spreading")
    add, maps = body.add, Form((None,) * 4)
    body.inputs = {"round": Form((), np.int64), "went_on": Form((), bool), "before": maps}
    highest = add("MaxPool", "before", kernel_shape=[3, 3], pads=[1, 1, 1, 1])
    after = add("Mul", highest, add("Sign", "before"))
    goes_on = add("Greater", add("ReduceMax", add("Sub", after, "before"), keepdims=0), 0.0)
    body.outputs = {goes_on: Form((), bool), after: maps}
    return body


def _unless_all_over(graph: Graph, boxes: str) -> str:
    add, centres = graph.add, (np.arange(_CELLS) + 0.5) / _CELLS
    left, top, right, bottom = (
        as_floats(graph, add("Less", add("Gather", boxes, [at], axis=2), centres))
        for at in range(4)
    )
    rows = add("Transpose", add("Sub", top, bottom), perm=[0, 2, 1])
    covered = add("Sign", add("MatMul", rows, add("Sub", left, right)))
    return add(
        "Where", add("Greater", add("ReduceMean", covered, axes=[1, 2]), LARGEST_PLACE), 0.0, boxes
    )
