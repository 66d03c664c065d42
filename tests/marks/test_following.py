"""A mark follows its picture, a model needs no file but its images, and no work is lost."""

import csv
import shutil
from pathlib import Path

import pandas as pd
import pictures
import pytest
from sklearn.model_selection import cross_validate
from tiny_encoders import tiny_siglip

import whytree

COLOURS = {"disc": "red paint", "square": "green paint", "triangle": "blue paint"}
QUICK = "--set", "holdout.enabled=false"
FIT = "fit", "photos", "-o", "m.whytree", *QUICK
REFIT = *FIT, "--from", "m.whytree"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Three shapes, and a model that was taught their colours on two photos of each."""
    root = tmp_path_factory.mktemp("shapes")
    work, rows = root / "work", [["image", *COLOURS.values()]]
    for kind, own in COLOURS.items():
        (work / "photos" / kind).mkdir(parents=True)
        for seed in range(4):
            pictures.shape(kind, seed).save(work / "photos" / kind / f"{seed}.png")
        said = ["yes" if colour == own else "no" for colour in COLOURS.values()]
        rows += [[f"photos/{kind}/{seed}.png", *said] for seed in range(2)]
    (work / "marks.csv").write_text("\n".join(map(",".join, rows)))
    (work / "words.yaml").write_text("disc: [a round edge]\n'*': [a pale background]\n")
    classifier = whytree.ConceptFlowClassifier(
        concepts=work / "words.yaml",
        backbone=tiny_siglip(root / "encoder"),
        settings={"holdout.enabled": False},
    )
    classifier.fit(work / "photos", marks=work / "marks.csv").save(work / "m.whytree")
    return work


@pytest.fixture(autouse=True)
def moved(original, tmp_path, monkeypatch):
    """Each test has the photos, the model and the table elsewhere, without the list of words."""
    shutil.copytree(original, tmp_path / "moved", ignore=shutil.ignore_patterns("words.yaml"))
    monkeypatch.chdir(tmp_path / "moved")


@pytest.fixture
def marked(cli):
    """The photos that have a mark on a concept: those that `ask` leaves out."""

    def photos(concept="red paint", model="m.whytree"):
        asked = cli("ask", model, "photos", "--concept", concept, "--count", 99, "--json").json
        return {path.as_posix() for path in Path("photos").glob("*/*")} - {q["id"] for q in asked}

    return photos


def taught(model="m.whytree"):
    return set((whytree.load(model).to_dict()["card"]["teaching"] or {}).get("concepts", ()))


def with_hashes(cli):
    """The table as whytree writes it."""
    hashes = {r["id"]: r["sha256"] for r in cli("predict", "m.whytree", "photos", "--json").json}
    table = pd.read_csv("marks.csv")
    table.assign(sha256=table["image"].map(hashes)).to_csv("marks.csv", index=False)


@pytest.mark.parametrize("flags", [(), ("--marks", "marks.csv")])
def test_marks_follow_a_renamed_folder_a_moved_photo_and_a_reused_name(cli, marked, flags):
    with_hashes(cli)
    Path("photos/square").rename("photos/box")
    Path("photos/disc/0.png").rename("photos/triangle/was a disc.png")
    Path("photos/disc/3.png").rename("photos/disc/0.png")
    cli(*REFIT, *flags)
    names = "box/0", "box/1", "disc/1", "triangle/0", "triangle/1", "triangle/was a disc"
    assert marked() == {f"photos/{name}.png" for name in names}


def test_marks_outlast_the_absence_of_their_photo(cli, marked):
    Path("photos/disc/0.png").rename("away.png")
    cli(*REFIT)
    Path("away.png").rename("photos/disc/back.png")
    assert "photos/disc/back.png" in marked()


def test_marks_find_their_photos_in_an_embedding_file(cli, original):
    cli("embed", "photos", "-o", "all.npz", "--backbone", original.parent / "encoder")
    cli("fit", "all.npz", "--marks", "marks.csv", "--concepts", original / "words.yaml", "-o", "e")
    Path("photos/disc").rename("photos/round")
    asked = cli("ask", "e", "photos", "--concept", "red paint", "--count", 99, "--json").json
    assert len(asked) == 6


def test_the_table_that_was_named_wins_and_the_fit_says_what_went(cli, marked):
    table = pd.read_csv("marks.csv").drop(columns="green paint")
    table.loc[0, "blue paint"] = None
    table.rename(columns={"red paint": "crimson"}).to_csv("marks.csv", index=False)
    said = cli(*REFIT, "--marks", "marks.csv").out
    assert taught() == {"crimson", "blue paint"}
    assert "No longer taught, as the table has no such column: red paint and green paint" in said
    assert "leaves them blank: 1 mark" in said
    assert len(marked("blue paint")) == 5


def test_a_table_says_nothing_of_photos_that_it_does_not_list(cli, marked):
    Path("more.csv").write_text("image,red paint,green paint,blue paint\nphotos/disc/3.png,yes,,\n")
    cli(*REFIT, "--marks", "more.csv")
    assert len(marked()) == 7


def test_a_renamed_class_is_known_by_its_images_and_keeps_its_edits(cli):
    cli("edit", "m.whytree", "--drop", "red paint@disc", "-o", "edited")
    Path("photos/disc").rename("photos/zero")
    pictures.shape("disc", 9).save("photos/zero/new.png")
    said = cli("fit", "photos", "--from", "edited", "-o", "edited", *QUICK).out
    shown = cli("show", "edited", "--json").json
    assert "Renamed, going by their images: disc to zero." in said
    assert "New classes" not in said
    assert shown["card"]["edits"][0]["class"] == "zero"
    (zero,) = (b for b in shown["nodes"][0]["branches"] if b["name"] == "zero")
    assert "red paint" not in zero["weights"]


def test_a_class_can_be_renamed_while_its_folder_keeps_its_name(cli):
    cli("edit", "m.whytree", "--rename", "disc=Round one", "-o", "edited")
    assert cli("predict", "edited", "photos/disc/0.png", "--json").json[0]["label"] == "Round one"
    assert cli("evaluate", "edited", "photos", "--json").json["per_class"]["Round one"] > 0.5
    cli("fit", "photos", "--from", "edited", "-o", "edited", *QUICK)
    assert set(whytree.load("edited").classes_) == {"Round one", "square", "triangle"}


def test_a_moved_model_is_refitted_and_cross_validated_from_what_it_holds(cli):
    Path("marks.csv").unlink()
    outcome = cli(*REFIT)
    assert "The weights are as they were" in outcome.out
    assert "cannot be read again" not in outcome.err
    photos = sorted(Path("photos").glob("*/*"))
    folds = cross_validate(
        whytree.load("m.whytree"),
        photos,
        [photo.parent.name for photo in photos],
        cv=[(range(0, 12, 2), range(1, 12, 2))],
        return_estimator=True,
        error_score="raise",
    )
    assert set(folds["estimator"][0].to_dict()["card"]["teaching"]["concepts"]) == taught()


def test_a_table_may_be_a_data_frame():
    model = whytree.load("m.whytree")
    before = model.to_dict()["model"]
    for frame in (pd.read_csv("marks.csv"), pd.read_csv("marks.csv", index_col=0)):
        fresh = whytree.ConceptFlowClassifier(
            phrases={"disc": ["a round edge"]}, backbone=model.backbone, settings=model.settings
        )
        assert set(fresh.fit("photos", marks=frame).get_feature_names_out()) >= {"red paint"}
    assert model.fit("photos", marks=pd.read_csv("marks.csv")).to_dict()["model"] == before


def test_a_name_with_a_carriage_return_stays_one_cell_of_text(cli):
    shutil.copy("photos/disc/0.png", "a\r=1+1.png")
    printed = cli("predict", "m.whytree", "a\r=1+1.png").out
    assert [row[0] for row in csv.reader(printed.splitlines(keepends=True))] == [
        "id",
        "a\r=1+1.png",
    ]


def test_a_fit_replaces_no_marks_or_edits_unasked(cli, refused, original):
    words = "--concepts", original / "words.yaml", "--backbone", original.parent / "encoder"
    before = Path("m.whytree").read_bytes()
    assert "holds 18 marks that would be lost" in refused(*FIT, *words)
    Path("few.csv").write_text("image,red paint\nphotos/disc/0.png,yes\nphotos/square/0.png,no\n")
    assert "holds 16 marks" in refused(*FIT, *words, "--marks", "few.csv")
    with pytest.raises(whytree.WhytreeError, match="18 marks"):
        whytree.ConceptFlowClassifier("probe", backbone=words[3]).fit("photos").save("m.whytree")
    assert Path("m.whytree").read_bytes() == before

    cli(*FIT, *words, "--marks", "marks.csv")
    cli("edit", "m.whytree", "--drop", "red paint", "-o", "edited")
    assert "1 edit" in refused("edit", "m.whytree", "--drop", "blue paint", "-o", "edited")
    assert "1 edit" in refused(*REFIT, "-o", "edited")
    for _ in range(2):
        cli(*FIT, *words, "-o", "plain")


def test_a_read_only_file_is_not_replaced(refused):
    Path("m.whytree").chmod(0o444)
    assert "read-only" in refused(*REFIT)


def test_a_model_keeps_places_checks_and_corrected_labels(cli, refused):
    rows = "photos/disc/0.png,yes @ 35 36 @ 20 20 50 50 (check),\nphotos/disc/3.png,,yes\n"
    Path("more.csv").write_text("image,red paint,label: Square\n" + rows)
    assert "correct the labels of 1 image" in cli(*REFIT, "--marks", "more.csv").err
    assert taught() <= {"red paint"}
    Path("more.csv").write_text("image,red paint\nphotos/disc/1.png,yes @ 97 3\n")
    assert "more.csv, line 2: 'red paint'" in refused(*REFIT, "--marks", "more.csv")
    Path("more.csv").write_text("image,label: square,label: disc\nphotos/disc/1.png,yes,yes\n")
    assert "correct its label to two classes" in refused(*REFIT, "--marks", "more.csv")

    Path("more.csv").unlink()
    assert "correct the labels of 1 image" in cli(*REFIT).err
