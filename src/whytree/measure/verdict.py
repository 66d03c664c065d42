"""An audit's figures, in plain words. Measured truth leads, and the decoy test follows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

Grade: TypeAlias = Literal["meaningful", "mixed", "noise", "untested"]
TruthGrade: TypeAlias = Literal["confirmed", "partly", "refuted", "unchecked"]
Figures: TypeAlias = Mapping[str, Any]

TRUTH_TITLES: dict[TruthGrade, str] = {
    "confirmed": "Confirmed",
    "partly": "Partly confirmed",
    "refuted": "Mostly false",
    "unchecked": "Unchecked",
}

_CONFIRMED_FROM = 0.8
_REFUTED_BELOW = 0.5
_FEWEST_REASONS = 20
_FEW_MARKED_BELOW = 0.5
# Half the pool is decoys, so with a method that cannot tell them apart they carry about 50%.
_NOISE_FROM = 0.40
_MIXED_FROM = 0.25
_MOSTLY_UNEXPLAINED = 0.25
_FAR_BELOW = 0.1
_UNSTABLE_BELOW = 0.5
_POORLY_PLACED, _MOSTLY_PARTS = 0.25, 0.5


@dataclass(frozen=True)
class Tried:
    """What the user has done already, so that the advice is to do something else."""

    own_concepts: bool = False
    teaching: bool = False
    checking: bool = False
    """Whether the audit was given a table to check the reasons by."""


def verdict(figures: Figures, tried: Tried, seen: int) -> dict[str, str]:
    """The three grades, and a few sentences that give their grounds.

    `seen` counts the images that the figures rest on although they are not new to the model.
    """
    truth, decoys, guesses = _truth_grade(figures), _decoy_grade(figures), _guesses(figures)
    if guesses or truth == "refuted":
        grade: Grade = "noise"
    elif truth != "unchecked":
        grade = "meaningful" if _is_true(figures) else "mixed"
    else:  # The decoys test words, and say nothing of a model that mostly cites parts.
        grade = "untested" if (figures["part_reasons"] or 0) > _MOSTLY_PARTS else decoys
    sentences = ["This model has no concepts, so it gives no reasons to check."]
    if figures["nec"]:
        sentences = [
            f"{TRUTH_TITLES[truth]}: {_on_truth(figures, truth, tried)}",
            *(_on_looking(figures) if truth != "unchecked" else ()),
            _on_decoys(figures, decoys, is_checked=truth != "unchecked"),
            *_on_covering(figures),
            *_caveats(figures, truth),
        ]
    if seen:
        sentences.append(
            f"The model was fitted on {seen:,} of the {figures['images']:,} test images, or on "
            "their copies or groups, so these figures flatter it."
        )
    if guesses:
        sentences.append(
            "Warning: the model is not clearly better than guessing, so its reasons explain "
            "nothing. Check the labels, or add images."
        )
    elif figures["nec"]:
        sentences += _advice(grade, truth, tried)
    text = " ".join(sentences)
    return {"truth_grade": truth, "decoy_grade": decoys, "grade": grade, "verdict": text}


def _truth_grade(figures: Figures) -> TruthGrade:
    truth = figures["truth"]
    if truth is None or figures["truth_reasons"] < _FEWEST_REASONS:
        return "unchecked"
    if truth < _REFUTED_BELOW:
        return "refuted"
    return "confirmed" if _is_true(figures) and figures["sound_concepts"] else "partly"


def _is_true(figures: Figures) -> bool:
    """Such reasons mean something, even if they only recognise the class."""
    return bool(figures["truth_beats_chance"] and figures["truth"] >= _CONFIRMED_FROM)


def _decoy_grade(figures: Figures) -> Grade:
    if (share := figures["decoy_reasons"]) is None:
        return "untested"
    return "noise" if share >= _NOISE_FROM else "mixed" if share > _MIXED_FROM else "meaningful"


def _guesses(figures: Figures) -> bool:
    chance = figures["chance"]
    luck = 2 * (chance * (1 - chance) / figures["images"]) ** 0.5
    return bool(chance < 1 and figures["balanced_accuracy"] <= chance + luck)


def _on_truth(figures: Figures, grade: TruthGrade, tried: Tried) -> str:
    truth, count, rows = figures["truth"], figures["truth_reasons"], figures["truth_rows"]
    if truth is None and tried.checking:
        return "the table says nothing of any main reason."
    if truth is None:
        return "no marks say whether the reasons are in the pictures."
    if grade == "unchecked":
        return f"marks cover only {count} of the main reasons, and {_FEWEST_REASONS} are needed."
    if rows == "classes":
        return (
            f"going by the table's rates, a main reason holds for {truth:.0%} of its class. "
            "These are rates for whole classes: no single image was checked."
        )
    low, high = figures["truth_interval"]
    marks = "marks on images that the fit held out" if rows == "held_out" else "marks"
    found = f"{truth:.0%} of {count:,} main reasons (95% interval {low:.0%} to {high:.0%})"
    by_model = figures["truth_by_model"]
    labelled = f" {by_model:,} of those marks are model-labelled." if by_model else ""
    return f"{marks} confirm {found}.{labelled}"


def _on_looking(figures: Figures) -> list[str]:
    """Truth can be had without looking, so it never stands alone."""
    sentences, there, missing = [], figures["seen_where_there"], figures["seen_where_missing"]
    if (table := figures["truth_of_class_table"]) is not None:
        sentences.append(f"Naming each class's usual reasons without looking gets {table:.0%}.")
    if there is not None and missing is not None:
        sentences.append(
            f"A usual sign is seen {there:.0%} of the time where it is there, and {missing:.0%} "
            "where it is missing."
        )
    if not figures["truth_beats_chance"]:
        sentences.append(
            "The marks are not shown to say yes more often to reasons than to other things: "
            "a further `whytree ask --check` asks about some that were not cited."
        )
    if not figures["sound_concepts"]:
        sentences.append("No concept is shown to tell the images of one class apart.")
    return sentences


def _on_decoys(figures: Figures, grade: Grade, *, is_checked: bool) -> str:
    if grade == "untested":
        return "The concepts could not be held against decoys."
    words = "word and no parts" if figures["part_reasons"] else "concept"
    carried = (
        f"offered a decoy beside each {words}, the method rested "
        f"{figures['decoy_reasons']:.0%} of its main reasons on decoys, where chance gives 50%."
    )
    if is_checked:
        return f"The decoy test counts for less: {carried}"
    if grade == "noise":
        what = "its words" if figures["part_reasons"] else "the concepts"
        return f"Warning: {what} are no better than noise: {carried} Do not trust them as reasons."
    fit = "better" if grade == "meaningful" else "only somewhat better"
    return (
        f"The concepts fit the images {fit} than nonsense does: {carried} That test can expose "
        "concepts that have nothing to do with the images. It cannot show that a reason is true."
    )


def _on_covering(figures: Figures) -> list[str]:
    if (there := figures["seen_when_covered"]) is None:
        return []
    elsewhere = figures["seen_when_covered_elsewhere"]
    found = (
        f"Of {figures['covered_reasons']} main reasons, {there:.0%} were still seen with their "
        f"places covered, and {elsewhere:.0%} with as much covered elsewhere."
    )
    is_poor = max(there, 1 - elsewhere) > _POORLY_PLACED
    return [found + " So do not rely on the places." * is_poor]


def _caveats(figures: Figures, truth: TruthGrade) -> list[str]:
    caveats, marked, drawn = [], figures["truth_coverage"], figures["random_drawn"]
    if truth != "unchecked" and marked is not None and marked < _FEW_MARKED_BELOW:
        caveats.append(
            f"Only {marked:.0%} of the main reasons could be checked. They speak for the rest "
            "only if they were drawn at random."
        )
    intervals, alone = figures["intervals"], figures["reasons_alone"]
    if drawn is not None and intervals.get("reasons_alone", intervals["accuracy"])[0] <= drawn:
        caveats.append(
            f"Blindly drawn phrases classify about as well ({drawn:.0%}), so accuracy is no "
            "evidence for the reasons."
        )
    if alone is not None and figures["accuracy"] - alone >= _FAR_BELOW:
        caveats.append(f"The reasons alone are {alone:.0%} right; the overall look adds the rest.")
    elif alone is None and figures["unexplained"] >= _MOSTLY_UNEXPLAINED:
        caveats.append(f"Unnamed directions carry {figures['unexplained']:.0%} of a prediction.")
    if figures["stability"] is not None and figures["stability"] < _UNSTABLE_BELOW:
        caveats.append(
            f"Only {figures['stability']:.0%} of a class's concepts recur on resampled images, "
            "so read them as one of several accounts."
        )
    return caveats


def _advice(grade: Grade, truth: TruthGrade, tried: Tried) -> list[str]:
    advice = []
    if grade in ("noise", "mixed"):
        if tried.teaching:
            advice.append(
                "`whytree evaluate` with marks names the concepts that are seen worst. Mark more "
                "images for those, or remove them with `whytree edit --drop`."
            )
        elif tried.own_concepts:
            advice.append(
                "Words alone do not show the encoder these concepts. Teach them with yes or no "
                "answers, in `whytree teach`."
            )
        else:
            advice.append(
                "Write concepts for these images and fit with --concepts, or teach them with yes "
                "or no answers, in `whytree teach`."
            )
    if truth == "unchecked" and grade != "noise":
        where = "add the answers to the table" if tried.checking else "audit with --marks"
        advice.append(
            f"To check the reasons, answer what `whytree ask --check` draws, and {where}."
        )
    return advice
