"""What `evaluate --json` and `audit --json` print. `docs/reference.md` explains each key."""

from typing import Any, TypedDict

from whytree.measure.verdict import Grade, TruthGrade


class TruthFigures(TypedDict, total=False):
    """With marks."""

    truth: float | None
    truth_interval: list[float] | None
    truth_reasons: int | None
    truth_coverage: float | None
    truth_of_class_table: float | None
    seen_where_there: float | None
    seen_where_missing: float | None
    truth_by_chance: float | None
    truth_beats_chance: bool | None
    truth_rows: str | None
    truth_by_model: int | None
    truth_by_concept: dict[str, dict[str, float]] | None


class _OnRequest(TruthFigures, total=False):
    concept_auc: dict[str, float | None]
    concept_auc_within_class: dict[str, float | None]
    interventions: list[dict[str, float]]
    coverage_asked: float
    coverage: float
    coverage_interval: list[float]
    coverage_per_class: dict[str, float | None]
    wrongly_passed_per_class: dict[str, float | None]
    shared_bar: list[str]
    set_size: float
    reviewed: float
    accuracy_unreviewed: float | None
    accuracy_unreviewed_interval: list[float] | None
    per_label: dict[str, dict[str, float | None]]
    stopped: float
    accuracy_with_stops: float


class _OnImages(TypedDict):
    model: str
    images: int
    trained_on: int
    same_group: int
    accuracy: float
    balanced_accuracy: float
    nec: float
    unexplained: float


class Evaluation(_OnImages, _OnRequest):
    explained: float
    right_and_explained: float
    left_out: int
    unknown_class: int
    interval: list[float]
    calibration_error: float
    nec_weights: float
    nec_weights_threshold: float
    concepts: int
    cue: float | None
    cue_words: float | None
    agreement: float
    nodes_evaluated: float
    per_class: dict[str, float | None]
    per_node: list[dict[str, Any]]
    skipped: int
    skipped_files: list[str]
    unfamiliar: float
    handover: list[dict[str, float]]
    confusion: dict[str, dict[str, int]]


class _ByNec(TypedDict, total=False):
    anec_5: float
    anec_mean: float
    by_nec: dict[str, float]


class Audit(_OnImages, TruthFigures, _ByNec):
    reasons_alone: float | None
    probe: float | None
    zero_shot: float | None
    random_selected: float | None
    random_drawn: float | None
    intervals: dict[str, list[float]]
    chance: float
    sir: float | None
    decoy_share: float | None
    decoy_reasons: float | None
    stability: float | None
    part_reasons: float | None
    seen_when_covered: float | None
    seen_when_covered_elsewhere: float | None
    covered_area: float | None
    covered_reasons: int
    sound_concepts: list[str]
    truth_grade: TruthGrade
    decoy_grade: Grade
    grade: Grade
    verdict: str
