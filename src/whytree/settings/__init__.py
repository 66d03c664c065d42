"""Every setting, typed, with its default. Each group has a module of its own."""

from typing import Literal, TypeAlias

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from whytree.settings import baselines, paper, sources
from whytree.settings.base import Group
from whytree.settings.encoder import EncoderSettings
from whytree.settings.parts import PartsSettings
from whytree.settings.tree import TreeSettings

Method: TypeAlias = Literal[
    "tree",
    "cfm",
    "cbm",
    "probe",
    "pcbm",
    "pcbm-h",
    "labo",
    "lf-cbm",
    "nbdt",
    "res-cbm",
    "independent",
]

FILE_SETTINGS = {
    "concepts": True,
    "marks": False,
    "conceptnet.dump": False,
    "hierarchy.taxonomy": True,
    "none_of_these": False,
    "res_cbm.candidates": True,
    "wordnet.folder": False,
}
"""The settings whose values may name files. In a card, these become `HELD` if True, else None."""
HELD = "(kept in the model)"
NOT_FILES = ("builtin", "wordnet", "wordnet-bank", "conceptnet", "random", "llm", "folders", HELD)
"""Values of `FILE_SETTINGS` that never name a file."""
SERVER_SETTINGS = ("llm.base_url", "conceptnet.api")

SETTINGS_OF_EVERY_METHOD = (
    *("method", "shots", "seed", "strict", "groups", "none_of_these", "multilabel"),
    *("encoder", "holdout", "inference", "probe", "discovery"),
    *("naming", "llm", "wordnet", "conceptnet"),
)
"""Each recipe lists those of the other settings that it reads."""


class HoldoutSettings(Group):
    enabled: bool = True
    """Measure accuracy on held-out images, and calibrate on them, before the final fit."""
    share: float = Field(0.2, ge=0.01, le=0.5)
    """The share held out where the data has no `val` split, rounded to one in N."""
    enough: PositiveInt = 300
    """With fewer held-out images than this, further folds are held out in turn."""
    probe: bool = True
    """Measure a linear probe on the same images, for comparison."""


class InferenceSettings(Group):
    beam: PositiveInt | None = None
    """Routed models: follow only this many branches at each node. 1 is greedy."""
    threshold: float | None = Field(None, ge=0.5, lt=1)
    """Routed models: skip the other branches of a node once a path is this probable."""
    stop_below: float | None = Field(None, gt=0, le=1)
    """Answer with an inner node where the best class is less probable than this."""
    coverage: float | None = Field(None, gt=0, lt=1)
    """Add to each answer a set of classes that holds the true one this often."""
    reasons_only: bool = False
    """Leave out the overall look, so that only what is seen decides."""


class Settings(Group):
    method: Method = "tree"
    """How the model is fitted."""
    concepts: sources.Sources = ("builtin",)
    """Where candidate phrases come from: files, builtin, llm, wordnet, conceptnet or random."""
    budget: PositiveInt | None = None
    """At most this many concepts in the whole model."""
    nodes: PositiveInt | None = None
    """The number of inner nodes."""
    nec: PositiveFloat | None = None
    """At most this many concepts per class, on average. The `tree` method takes 10 if unset."""
    shots: PositiveInt | None = None
    """Train on only this many images of each class."""
    seed: NonNegativeInt = Field(0, lt=2**32)
    """The same seed gives the same model."""
    marks: str | None = None
    """A table of marks, by image or by class, that teach concepts."""
    groups: str | None = None
    """The column of groups to hold out whole. By default one such as `patient_id`; or `none`."""
    normal: str | None = None
    """The class that has no sign of its own, and is what is left when no sign is seen."""
    multilabel: bool = False
    """An image may have several labels or none, even where the data shows that only rarely."""
    none_of_these: str | None = None
    """Images of things that are none of the classes, which sharpen `unfamiliar`."""
    concept_backbone: str | None = None
    """For `lf-cbm`: the encoder that scores concepts, where `backbone` has no text side."""
    strict: bool = False
    """Stop at a damaged image instead of skipping it."""

    encoder: EncoderSettings = EncoderSettings()
    holdout: HoldoutSettings = HoldoutSettings()
    inference: InferenceSettings = InferenceSettings()
    tree: TreeSettings = TreeSettings()
    parts: PartsSettings = PartsSettings()

    hierarchy: paper.HierarchySettings = paper.HierarchySettings()
    allocation: paper.AllocationSettings = paper.AllocationSettings()
    selection: paper.SelectionSettings = paper.SelectionSettings()
    training: paper.TrainingSettings = paper.TrainingSettings()

    cleaning: sources.CleaningSettings = sources.CleaningSettings()
    naming: sources.NamingSettings = sources.NamingSettings()
    llm: sources.LlmSettings = sources.LlmSettings()
    wordnet: sources.WordnetSettings = sources.WordnetSettings()
    conceptnet: sources.ConceptnetSettings = sources.ConceptnetSettings()
    random: sources.RandomSettings = sources.RandomSettings()

    probe: baselines.ProbeSettings = baselines.ProbeSettings()
    pcbm: baselines.PcbmSettings = baselines.PcbmSettings()
    labo: baselines.LaboSettings = baselines.LaboSettings()
    lf_cbm: baselines.LfCbmSettings = baselines.LfCbmSettings()
    nbdt: baselines.NbdtSettings = baselines.NbdtSettings()
    res_cbm: baselines.ResCbmSettings = baselines.ResCbmSettings()
    independent: baselines.IndependentSettings = baselines.IndependentSettings()
    discovery: baselines.DiscoverySettings = baselines.DiscoverySettings()
