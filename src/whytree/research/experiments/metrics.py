"""What a run can measure, and how each figure is shown."""

from typing import NamedTuple


class Metric(NamedTuple):
    label: str
    scale: float = 1
    """`results.csv` holds fractions; tables and figures show percentages."""
    digits: int = 1


METRICS = {
    "accuracy": Metric("Accuracy (%)", 100),
    "validation_accuracy": Metric("Validation accuracy (%)", 100),
    "nec": Metric("NEC"),
    "nec_weights": Metric("Weights per class"),
    "concepts": Metric("Concepts", digits=0),
    "inner_nodes": Metric("Nodes", digits=0),
    "cue": Metric("CUE (letters)", digits=2),
    "cue_words": Metric("CUE (words)", digits=2),
    "unexplained": Metric("Unexplained (%)", 100),
    "nodes_evaluated": Metric("Nodes evaluated"),
    "sir": Metric("SIR (%)"),
    "random_drawn": Metric("Random, drawn (%)", 100),
    "random_selected": Metric("Random, selected (%)", 100),
    "decoy_share": Metric("Decoy share (%)", 100),
    "decoy_reasons": Metric("Main reasons that are decoys (%)", 100),
    "multiply_adds": Metric("Multiply-adds (thousands)", 1e-3),
    "microseconds": Metric("CPU time per image (µs)"),
    "seconds": Metric("CPU time of the run (s)"),
}
