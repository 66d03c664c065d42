"""Real language models behind `transformers serve`. They are tiny: this tests the exchange."""

import csv
import json
import os
import random
import shutil
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from huggingface_hub import snapshot_download
from pictures import put
from scipy.stats import binomtest
from servers import served_model

import whytree

pytestmark = pytest.mark.timeout(3600)

SAMPLE = Path(whytree.__file__).with_name("sample")


def few_pictures(folder, classes):
    for name in classes:
        (folder / name).mkdir(parents=True)
        for picture in sorted((SAMPLE / "train" / name).iterdir())[:2]:
            shutil.copy(picture, folder / name)
    return folder


def llm_options(address, model, **settings):
    settings = {"base_url": address, "model": model, "temperature": 0, "timeout": 900, **settings}
    return [f"--set=llm.{name}={value}" for name, value in settings.items()]


def replies_in(folder):
    return [json.loads(path.read_text())[0] for path in sorted(folder.rglob("*.json"))]


def test_concepts_and_a_node_name_from_a_real_server_explain_a_picture(
    cli, tmp_path, answers_folder
):
    pictures = few_pictures(tmp_path / "pictures", ["cat", "dog", "flower"])
    (tmp_path / "tree.json").write_text('[["cat", "dog"], "flower"]')
    model, name = tmp_path / "m.whytree", "HuggingFaceTB/SmolLM2-135M-Instruct"
    with served_model(name, tmp_path / "server.log") as address:
        fit = ["fit", pictures, "-o", model, "--concepts", "llm", "--method", "cfm"]
        fit += ["--set=naming.source=llm", f"--set=hierarchy.taxonomy={tmp_path / 'tree.json'}"]
        fit += llm_options(address, name, vision=False, text_prompts=1, max_tokens=24)
        assert "Sending up to 4 requests" in cli(*fit).err
    first = model.read_bytes()
    cli(*fit)  # with the server gone
    assert model.read_bytes() == first

    said = " ".join(" ".join(replies_in(answers_folder)).lower().split())
    (explanation,) = cli("explain", model, next((pictures / "cat").iterdir()), "--json").json
    reasons = [reason["concept"] for step in explanation["path"] for reason in step["reasons"]]
    assert reasons
    assert all(reason.lower() in said for reason in reasons)
    node = cli("show", model, "--json").json["nodes"][1]["name"]
    assert f': "{node.lower()}"' in said


def without_tiling(model, folder):
    """A copy that looks at each image once, not in 17 tiles, which takes a CPU minutes."""
    shutil.copytree(snapshot_download(model, ignore_patterns="onnx/*"), folder)
    config = folder / "preprocessor_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"do_image_splitting": False}))
    return str(folder)


@pytest.fixture(scope="module")
def vision_model(tmp_path_factory):
    """The address and name of a real vision-language model. `make test-vision` provides it."""
    python = os.environ.get("WHYTREE_VISION_PYTHON") or pytest.skip("run by make test-vision")
    folder = tmp_path_factory.mktemp("vision")
    name = without_tiling("HuggingFaceTB/SmolVLM-256M-Instruct", folder / "SmolVLM")
    with served_model(name, folder / "server.log", python) as address:
        yield address, name


def marks_of(vision_model, folder, concept, pictures):
    """Its answer for each of an even number of pictures, which `ask` gets as two classes."""
    copies = [folder / concept / "ab"[n % 2] / f"{n}{one.suffix}" for n, one in enumerate(pictures)]
    for picture, copy in zip(pictures, copies, strict=True):
        put(copy, picture.read_bytes())
    address, name = vision_model
    llm = {"base_url": address, "model": name, "temperature": 0, "timeout": 900, "max_tokens": 8}
    settings = {"llm": llm, "holdout.enabled": False, "parts.enabled": False}
    fitted = whytree.ConceptFlowClassifier(settings=settings).fit(folder / concept)
    rows = fitted.ask(folder / concept, marks=folder / f"{concept}.csv", concept=concept, llm=True)
    answers = {Path(row["id"]): row["answer"] for row in rows}
    return [answers[copy] for copy in copies]


@pytest.mark.manual
def test_a_real_vision_model_sees_the_images(cli, tmp_path, answers_folder, vision_model):
    """The two prompts differ in nothing but their image."""
    pictures = few_pictures(tmp_path / "pictures", ["car", "flower"])
    (pictures / "car").rename(pictures / "1.item")
    (pictures / "flower").rename(pictures / "2.item")
    output = tmp_path / "concepts.json"
    options = llm_options(*vision_model, images_per_class=1, max_tokens=40, questions=False)
    outcome = cli("concepts", pictures, "-o", output, "--source", "llm", *options)
    print(outcome.err, outcome.out, replies_in(answers_folder), output.read_text(), sep="\n")
    assert "up to 2 images" in outcome.err
    assert len(set(replies_in(answers_folder))) == 2


@pytest.mark.manual
def test_a_real_vision_model_marks_what_is_plain_to_see(vision_model, tmp_path):
    car, flower = (min((SAMPLE / "train" / name).iterdir()) for name in ("car", "flower"))
    assert marks_of(vision_model, tmp_path, "wheels", [car, flower]) == ["yes", "no"]
    assert marks_of(vision_model, tmp_path, "petals", [car, flower]) == ["no", "yes"]


@pytest.mark.manual
def test_ask_has_a_real_vision_model_answer_into_the_marks(cli, tmp_path, vision_model):
    pictures = few_pictures(tmp_path / "pictures", ["car", "flower"])
    concepts, marks, model = tmp_path / "c.txt", tmp_path / "marks.csv", tmp_path / "m.whytree"
    concepts.write_text("wheels\npetals\n")
    marked = min((pictures / "car").iterdir()).relative_to(tmp_path).as_posix()
    marks.write_text(f"image,petals\n{marked},no\n")
    cli("fit", pictures, "--concepts", concepts, "-o", model)

    ask = ["ask", model, pictures, "--marks", marks, "--llm", "--json", "--count", 3]
    outcome = cli(*ask, *llm_options(*vision_model, max_tokens=8))
    print(outcome.err, outcome.out, marks.read_text(), sep="\n")
    assert "in 3 request(s)" in outcome.err
    table = pd.read_csv(marks, index_col="image").drop(columns="sha256").stack().dropna()
    assert (len(table), table.str.endswith("(model)").sum()) == (4, 3)
    for question in outcome.json:
        row = Path(question["id"]).relative_to(tmp_path).as_posix()
        assert table[row, question["concept"]] == f"{question['answer']} (model)"
    cli("fit", pictures, "--from", model, "--marks", marks, "-o", model)


@pytest.mark.manual
def test_a_real_vision_model_answers_about_cells(vision_model, shared, tmp_path):
    """Prints the agreement with the annotators, on as many of their yeses as of their noes."""
    cells = shared / "photos" / "cells"
    with (cells / "train-marks.csv").open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream))
    draw, concepts, counts = random.Random(0), list(rows[0])[1:], Counter()
    for number, concept in enumerate(concepts + draw.sample(concepts, 40 - len(concepts))):
        pair = [draw.choice([row for row in rows if row[concept] == cell]) for cell in "10"]
        pictures = [cells / row["image"] for row in pair]
        answers = marks_of(vision_model, tmp_path / str(number), concept, pictures)
        counts.update(zip(("yes", "no"), answers, strict=True))
    agreed = counts["yes", "yes"] + counts["no", "no"]
    answered = agreed + counts["yes", "no"] + counts["no", "yes"]
    low, high = binomtest(agreed, answered).proportion_ci(method="wilson")
    print(
        f"\n(truth, answer): {dict(counts)}\n{agreed} of {answered} agree, {low:.0%} to {high:.0%}"
    )
    assert answered > counts.total() / 2
