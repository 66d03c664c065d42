"""Parts in a fit, an edit, an audit and an export."""

import json
import re
import shutil
from itertools import chain

import huggingface_hub
import numpy as np
import pytest
import toy
from PIL import Image, ImageDraw
from safetensors import safe_open
from shown import Shown
from tiny_encoders import tiny_clip, tiny_dinov2
from web_helpers import serving, teaching

import whytree

SPOTS = {"dent": "magenta", "rust": "yellow", "moss": "cyan"}
QUICK = "--set", "holdout.enabled=false"


def spotted(folder, count, seed=0):
    """Mottled grey, with one small spot of its class's colour. It returns each spot's middle."""
    middles = {}
    for label, (name, colour) in enumerate(SPOTS.items()):
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            random = np.random.default_rng([seed, label, number])
            mottle = Image.fromarray(random.integers(60, 200, (9, 12), dtype=np.uint8))
            picture = mottle.resize((160, 120), Image.Resampling.BICUBIC).convert("RGB")
            x, y = random.integers(20, 100, 2).tolist()
            ImageDraw.Draw(picture).rectangle((x - 6, y - 6, x + 6, y + 6), colour)
            picture.save(path := folder / name / f"{number}.png")
            middles[path] = x, y
    return middles


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """An encoder with random weights has no words for the spots, but its patches show them."""
    world = tmp_path_factory.mktemp("spots")
    spotted(world / "train", 16), spotted(world / "more", 24), spotted(world / "test", 3, seed=1)
    (world / "words.txt").write_text("smooth\nrough\n")
    fitted(world).save(world / "model.whytree")
    return world


def fitted(world, data="train", **settings):
    options = {"backbone": world / "encoder", "concepts": world / "words.txt"}
    if not options["backbone"].exists():
        tiny_clip(options["backbone"])
    return whytree.ConceptFlowClassifier(**options, settings=settings).fit(world / data)


@pytest.fixture
def model(world):
    return world / "model.whytree"


def parts_of(path):
    return {name for name, one in Shown(path).json["concepts"].items() if one["basis"] == "part"}


def stored_blocks(path):
    """By concept, its block in the model file."""
    with safe_open(path, "numpy") as file:
        blocks = json.loads(file.metadata()["whytree"])["bank"]["blocks"]
    return {name: block for block in blocks for name in block["names"]}


def test_parts_explain_what_words_cannot(cli, world, model):
    assert {f"{name} part 1" for name in SPOTS} <= parts_of(model)
    assert Shown(model).card["held_out"]["right_and_explained"] > 0.9
    assert cli("evaluate", model, world / "test", "--json").json["right_and_explained"] == 1


def test_labels_that_nothing_shows_get_no_parts_and_no_credit(world, tmp_path):
    for number, path in enumerate(sorted((world / "more" / "rust").iterdir())):
        (tmp_path / "ab"[number % 2]).mkdir(exist_ok=True)
        shutil.copy(path, tmp_path / "ab"[number % 2])
    classifier = fitted(world, tmp_path)
    assert classifier.held_out_["accuracy"] < 0.75
    shown = classifier.to_dict()
    assert shown["concepts"].keys() <= {"smooth", "rough"}
    assert all("click on that in 5 pictures" in shown["card"]["unfound"][name] for name in "ab")


def test_a_class_with_too_few_pictures_is_named_and_the_others_get_parts(world, tmp_path):
    data = shutil.copytree(world / "train", tmp_path / "data")
    for number in range(6, 16):
        (data / "moss" / f"{number}.png").unlink()
    shown = fitted(world, data, **{"holdout.enabled": False}).to_dict()
    assert "too few pictures" in shown["card"]["unfound"]["moss"]
    assert {"dent part 1", "rust part 1"} <= shown["concepts"].keys()


def test_a_model_with_parts_refuses_embeddings(cli, refused, world, model, tmp_path):
    cli("embed", world / "test", "--backbone", world / "encoder", "-o", tmp_path / "test.npz")
    assert "Give the images themselves" in refused("predict", model, tmp_path / "test.npz")


@pytest.mark.parametrize("setting", [{"parts.enabled": False}, {"parts.unless_explained": 0}])
def test_parts_can_be_done_without(world, setting):
    assert not any(
        " part " in name
        for name in fitted(world, **setting, **{"holdout.enabled": False}).get_feature_names_out()
    )


def test_too_few_pictures_give_one_line(cli, world, tmp_path):
    options = "--backbone", world / "encoder", "--concepts", world / "words.txt"
    said = cli("fit", world / "test", "-o", tmp_path / "m.whytree", *options).err
    assert said.count("Too few pictures to find a part of any class") == 1


def test_a_name_and_a_strike_follow_their_parts_into_a_fit_with_more_pictures(
    cli, world, model, tmp_path
):
    edited, again = tmp_path / "edited.whytree", tmp_path / "again.whytree"
    struck = [f"--drop={name}" for name in parts_of(model) if name.startswith("moss")]
    names = "--rename", "rust part 1=a yellow spot", "--rename", "dent=pit"
    cli("edit", model, "-o", edited, *struck, *names)
    assert {"a yellow spot", "pit part 1"} <= parts_of(edited)
    for start in edited, again:
        cli("fit", world / "more", "--from", start, "-o", again, *QUICK)
        assert not any(name.startswith(("moss", "dent")) for name in parts_of(again))
        assert "rust part 1" not in parts_of(again)
        for row in cli("predict", again, world / "test", "--scores", "--json").json:
            assert (row["scores"]["a yellow spot"] > 0.5) == ("rust" in row["id"])
            assert (row["scores"]["pit part 1"] > 0.5) == ("dent" in row["id"])


def test_a_named_part_is_kept_where_the_next_fit_does_not_find_it(cli, world, model, tmp_path):
    edited, again = tmp_path / "edited.whytree", tmp_path / "again.whytree"
    cli("edit", model, "-o", edited, "--rename", "rust part 1=a yellow spot")
    cli(
        "fit",
        world / "more",
        "--from",
        edited,
        "-o",
        again,
        "--set",
        "parts.unless_explained=0",
        *QUICK,
    )
    assert parts_of(again) == {"a yellow spot"}


def test_a_refit_measures_a_strike_in_every_fold_and_can_take_it_back(world, model):
    classifier = whytree.load(model)
    struck = [name for name in parts_of(model) if name.startswith("moss")]
    change = classifier.edit(world / "train", drop=struck).change_
    assert change["after"]["explained"] < change["before"]["explained"] - 0.1
    (row,) = classifier.edit(world / "train", add="moss part 1").explain(world / "test/moss/0.png")
    assert (row.main_reasons()[0].concept, row.main_reasons()[0].basis) == ("moss part 1", "part")


def marks_file(path, column, cells):
    path.write_text(f"image,{column}\n" + "".join(f"{k},{v}\n" for k, v in cells.items()))
    return path


def clicks(world, name, count=5):
    middles = spotted(world / "train", 16)
    return {
        p: f"yes @ {x} {y}"
        for p, (x, y) in middles.items()
        if p.parent.name == name and int(p.stem) < count
    }


def taught(cli, world, model, marks, output):
    return cli("fit", world / "train", "--from", model, "--marks", marks, "-o", output, *QUICK)


@pytest.mark.parametrize("column", ["rust", "a yellow spot"])
def test_a_clicked_concept_takes_the_place_of_an_unnamed_part(cli, world, model, tmp_path, column):
    marks = marks_file(tmp_path / "marks.csv", column, clicks(world, "rust"))
    taught(cli, world, model, marks, tmp_path / "m.whytree")
    for path, (x, y) in spotted(tmp_path / "new", 2, seed=2).items():
        (row,) = whytree.load(tmp_path / "m.whytree").explain(path)
        first, is_rust = row.main_reasons()[0], path.parent.name == "rust"
        assert ((first.concept, first.basis) == (column, "taught")) == is_rust
        (told,) = cli("explain", tmp_path / "m.whytree", path, "--json").json
        box = next(r for r in told["path"][0]["reasons"] if r["concept"] == first.concept)["boxes"][
            0
        ]
        assert (box[0] < x < box[2], box[1] < y < box[3]) == (True, True)


def test_clicks_on_nothing_are_not_cited_and_the_fit_says_why(cli, world, model, tmp_path):
    marks = marks_file(
        tmp_path / "m.csv", "dust", dict.fromkeys(clicks(world, "rust"), "yes @ 150 9")
    )
    said = taught(cli, world, model, marks, tmp_path / "m.whytree").err
    again = Shown(tmp_path / "m.whytree")
    assert f"No part is cited for 'dust': {again.card['unfound']['dust']}." in said
    assert "dust" not in again.concepts


@pytest.mark.parametrize("split", ["train", "val"])
def test_a_click_on_a_held_out_picture_teaches_the_model_but_not_its_figures(
    cli, world, tmp_path, split
):
    middles = spotted(tmp_path / "data/train", 16) | spotted(tmp_path / "data/val", 4, seed=3)
    x, y = middles[path := tmp_path / "data" / split / "rust/0.png"]
    marks = marks_file(tmp_path / "m.csv", "rust", {path: f"yes @ {x} {y}"})
    flags = "--backbone", world / "encoder", "--concepts", world / "words.txt", "--marks", marks
    flags += "--set", "parts.unless_explained=0", "--set", "tree.caution=1000"
    cli("fit", tmp_path / "data", *flags, "-o", tmp_path / "m.whytree")
    shown = Shown(tmp_path / "m.whytree")
    assert "rust" in shown.concepts
    assert (shown.card["held_out"]["explained"] > 0) == (split == "train")


def test_a_click_is_asked_for_where_yes_and_no_have_failed(cli, world, model, tmp_path):
    pictures = sorted(world.glob("train/*/*"))[:-1]
    flips = np.random.default_rng(0).choice(["yes", "no"], len(pictures))
    marks = marks_file(tmp_path / "m.csv", "luck", dict(zip(pictures, flips, strict=True)))
    taught(cli, world, model, marks, again := tmp_path / "m.whytree")
    for concept in "luck", "smooth":
        said = cli("ask", again, world / "train", "--concept", concept, "--count", 1).out
        assert ("yes @ X Y" in said) == (concept == "luck")


def test_a_scale_that_was_set_or_that_boxes_chose_stays_and_names_follow(
    cli, world, model, tmp_path
):
    again = tmp_path / "m.whytree"
    cli("edit", model, "-o", again, "--rename", "moss part 1=a cyan spot")
    refit = "fit", world / "train", "--from", again, "-o", again, *QUICK
    middles = spotted(world / "train", 16)
    boxes = {
        p: "yes @ {} {} {} {}".format(*np.add(middles[p], [[-5], [5]]).flat)
        for p in clicks(world, "rust")
    }
    steps = ["--marks", marks_file(tmp_path / "m.csv", "rust", boxes)], [], ["--scale", "0.75"]
    for options, scale, is_said in zip(steps, (2.0, 2.0, 0.75), (True, False, False), strict=True):
        assert ("at a scale of 2, going by the size" in cli(*refit, *options).err) == is_said
        blocks = stored_blocks(again)
        assert all(
            blocks[name]["feature"].endswith(f"={scale}") for name in ("rust", "a cyan spot")
        )


def test_a_no_takes_a_part_off_that_picture(cli, world, model, tmp_path):
    marks = marks_file(tmp_path / "marks.csv", "Rust part 1", {world / "train/rust/0.png": "no"})
    again = tmp_path / "m.whytree"
    for start in model, again:
        cli("fit", world / "train", "--from", start, "--marks", marks, "-o", again, *QUICK)
        rows = cli("predict", again, world / "train/rust", "--scores", "--json").json
        unseen = [row["id"] for row in rows if row["scores"]["rust part 1"] < 0.5]
        assert unseen[0].endswith("/0.png")
        assert len(unseen) <= len(rows) / 4


def test_edits_that_a_part_cannot_take_are_refused(refused, world, model, tmp_path):
    edit = "edit", model, "-o", tmp_path / "m.whytree"
    assert "Choose a new name" in refused(*edit, "--rename", "rust part 1=moss part 1")
    assert "Use --drop" in refused(*edit, "--erase", "rust part 1", "--data", world / "train")


def test_discover_and_ask_work_beside_parts(cli, world, model, tmp_path):
    (tmp_path / "new.txt").write_text("red\nshiny\n")
    options = "--candidates", tmp_path / "new.txt", "-o", tmp_path / "m.whytree", "--json"
    assert cli("discover", model, world / "train", *options).json["before"] > 0.9
    asked = whytree.load(model).ask(world / "train", count=4)
    assert {row["concept"] for row in asked} <= {"smooth", "rough"}
    assert asked


def test_the_audit_covers_the_places_and_keeps_parts_from_its_controls(cli, world, model):
    data = "--train", world / "train", "--test", world / "test"
    audit = cli("audit", model, *data, "--json").json
    assert (audit["grade"], audit["part_reasons"] > 0.5) == ("untested", True)
    assert audit["covered_reasons"] >= 9
    assert audit["seen_when_covered"] <= 0.1
    assert audit["seen_when_covered_elsewhere"] >= 0.9
    assert audit["reasons_alone"] == 1 > (audit["random_selected"] or 0)


def test_the_server_gives_the_same_scores(cli, world, model):
    photo = world / "test" / "rust" / "0.png"
    with serving(model) as server:
        (served,) = server.upload("/predict?scores=true", ("0.png", photo.read_bytes())).json
    (printed,) = cli("predict", model, photo, "--scores", "--json").json
    assert served["scores"] == pytest.approx(printed["scores"], abs=1e-4)
    assert served["scores"]["rust part 1"] > 0.5


def test_the_app_names_a_part_and_strikes_one_out(world, model, tmp_path):
    with teaching(world / "train", copy := shutil.copy(model, tmp_path / "m.whytree")) as app:
        app.act(reword=["rust part 1", "a yellow spot"], hurry=False)
        app.act(strike="moss part 1")
        app.settled()
    assert {"a yellow spot", "dent part 1"} <= parts_of(copy)
    assert not {"rust part 1", "moss part 1"} & parts_of(copy)


@pytest.fixture(scope="module")
def tagged(tmp_path_factory):
    """Two classes of the same drawings, of which one has a tag in its top left corner."""
    folder = tmp_path_factory.mktemp("tagged")
    kinds = [sorted(kind.iterdir())[:4] for kind in sorted((toy.SAMPLE / "train").iterdir())]
    for name in "plain", "tagged":
        (folder / name).mkdir()
    for number, path in enumerate(chain(*kinds[:6])):
        if number % 2:
            shutil.copy(path, folder / "plain" / f"{number}{path.suffix}")
            continue
        picture = Image.open(path).convert("RGB")
        side = picture.width // 10
        ImageDraw.Draw(picture).rectangle((0, 0, side, side), "black", "yellow", side // 5)
        picture.save(folder / "tagged" / f"{number}.png")
    return folder


def test_a_planted_corner_tag_is_found_by_the_default_encoders(cli, tagged, tmp_path):
    cli("fit", tagged, "-o", tmp_path / "m.whytree", *QUICK)
    block = stored_blocks(tmp_path / "m.whytree")["tagged part 1"]
    support = block["support"][block["names"].index("tagged part 1")]
    width = Image.open(tagged / "tagged" / "0.png").width
    corners = np.array([one["box"] for one in support["exemplars"]])
    assert len(corners) == 5
    assert not corners[:, :2].any()
    assert corners.max() < width / 3


def test_a_fit_goes_on_without_the_second_encoder(cli, tagged, tmp_path, monkeypatch):
    def offline(*_, **__):
        raise OSError("no network")

    def all_but_the_second(name, *arguments, **options):
        return None if "dinov2" in name else from_cache(name, *arguments, **options)

    from_cache = huggingface_hub.try_to_load_from_cache
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", all_but_the_second)
    monkeypatch.setattr(huggingface_hub, "model_info", offline)
    assert "goes on without parts" in cli("fit", tagged, "-o", tmp_path / "m.whytree").err
    assert not parts_of(tmp_path / "m.whytree")


def test_a_speck_that_is_clicked_is_looked_for_at_a_larger_scale(cli, tmp_path):
    rows = ["image,speck"]
    for number in range(32):
        random, name = np.random.default_rng(number), ("good", "speck")[number % 2]
        mottle = Image.fromarray(random.integers(60, 200, (9, 12), dtype=np.uint8))
        picture = mottle.resize((512, 384), Image.Resampling.BICUBIC).convert("RGB")
        x, y = random.integers(20, 360, 2).tolist()
        if name == "speck":
            picture.paste("white", (x - 1, y - 1, x + 1, y + 1))
            rows += [f"speck/{number}.png,yes @ {x} {y}"] * (number < 10)
        (tmp_path / name).mkdir(exist_ok=True)
        picture.save(tmp_path / name / f"{number}.png")
    (marks := tmp_path / "marks.csv").write_text("\n".join(rows))
    flags = "--backbone", tiny_dinov2(tmp_path / ".encoder"), "--normal", "good", "--marks", marks
    said = cli("fit", tmp_path, *flags, "--set", "holdout.enabled=false", "-o", tmp_path / "m").err
    assert "Trying a scale of" in said
    assert float(re.search(r"at a scale of ([\d.]+), going by held-out", said)[1]) > 224 / 443 + 0.1
