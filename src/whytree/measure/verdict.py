"""An audit's figures, in plain words."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

Grade: TypeAlias = Literal["meaningful", "mixed", "noise", "untested"]

# Half the pool is decoys, so a method that cannot tell them apart picks about 50%.
_NOISE_FROM = 0.40
_MIXED_FROM = 0.25
_MOSTLY_UNEXPLAINED = 0.25
_UNSTABLE_BELOW = 0.5
_MOSTLY_FALSE_BELOW = 0.5


def verdict(figures: Mapping[str, Any]) -> tuple[Grade, str]:
    """A grade, and a few sentences that give its grounds."""
    grade, finding = _finding(figures)
    return grade, " ".join([finding, *_caveats(figures)])


def _finding(figures: Mapping[str, Any]) -> tuple[Grade, str]:
    decoys, drawn = figures["decoy_share"], figures["random_drawn"]
    lowest_accuracy = figures["intervals"]["accuracy"][0]
    chance = figures["chance"]
    luck = 2 * (chance * (1 - chance) / figures["images"]) ** 0.5
    if chance < 1 and figures["balanced_accuracy"] <= chance + luck:
        return "noise", (
            "Warning: the model is not clearly better than guessing, so its concepts are no "
            "better than noise. Check the labels, or add images."
        )
    if not figures["nec"]:
        return "untested", "This model has no concepts, so it gives no reasons to check."
    if decoys is None:
        return "untested", "The concepts could not be held against random phrases."
    picked = f"offered as many random phrases as real ones, the method picked {decoys:.0%} random"
    if decoys >= _NOISE_FROM:
        return "noise", (
            f"Warning: the concepts are no better than noise: {picked} ones. Do not trust the "
            "reasons. Give phrases that describe these images with --concepts."
        )
    if decoys > _MIXED_FROM:
        return "mixed", (
            f"The concepts carry some meaning, but {picked} ones, so some reasons are accidents."
        )
    if drawn is not None and lowest_accuracy <= drawn:
        return "mixed", (
            f"The concepts fit the images: {picked} ones. But blindly drawn phrases classify "
            f"about as well ({drawn:.0%}), so accuracy is no evidence for the reasons."
        )
    return "meaningful", f"The concepts carry meaning: {picked} ones, where chance gives 50%."


def _caveats(figures: Mapping[str, Any]) -> list[str]:
    caveats = []
    if figures["nec"] and figures["unexplained"] >= _MOSTLY_UNEXPLAINED:
        caveats.append(f"Unnamed directions carry {figures['unexplained']:.0%} of a prediction.")
    if figures["stability"] is not None and figures["stability"] < _UNSTABLE_BELOW:
        caveats.append(
            f"Only {figures['stability']:.0%} of a class's concepts recur on resampled images, "
            "so read them as one of several accounts."
        )
    if figures["truth"] is not None and figures["truth"] < _MOSTLY_FALSE_BELOW:
        caveats.append(
            f"By the table, a main reason holds only {figures['truth']:.0%} of the time."
        )
    return caveats
