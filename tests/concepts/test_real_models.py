"""Real language models behind `transformers serve`. They are tiny: this tests the exchange."""

import json
import os
import shutil
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from servers import served_model

import whytree
from whytree.names import folded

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
        assert "Sending up to 3 requests" in cli(*fit).err
    first = model.read_bytes()
    cli(*fit)  # with the server gone
    assert model.read_bytes() == first

    said = folded(" ".join(replies_in(answers_folder)))
    (explanation,) = cli("explain", model, next((pictures / "cat").iterdir()), "--json").json
    reasons = [reason["concept"] for step in explanation["path"] for reason in step["reasons"]]
    assert reasons
    assert all(folded(reason) in said for reason in reasons)
    node = cli("show", model, "--json").json["nodes"][1]["name"]
    assert f': "{folded(node)}"' in said


def without_tiling(model, folder):
    """A copy that looks at each image once, not in 17 tiles, which takes a CPU minutes."""
    shutil.copytree(snapshot_download(model, ignore_patterns="onnx/*"), folder)
    config = folder / "preprocessor_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"do_image_splitting": False}))
    return str(folder)


@pytest.mark.manual
def test_a_real_vision_model_sees_the_images(cli, tmp_path, answers_folder):
    """Run by `make test-vision`. The two prompts differ in nothing but their image."""
    python = os.environ.get("WHYTREE_VISION_PYTHON") or pytest.skip("run by make test-vision")
    pictures = few_pictures(tmp_path / "pictures", ["car", "flower"])
    (pictures / "car").rename(pictures / "1.item")
    (pictures / "flower").rename(pictures / "2.item")
    name = without_tiling("HuggingFaceTB/SmolVLM-256M-Instruct", tmp_path / "SmolVLM")
    output = tmp_path / "concepts.json"
    with served_model(name, tmp_path / "server.log", python) as address:
        options = llm_options(address, name, images_per_class=1, max_tokens=40)
        outcome = cli("concepts", pictures, "-o", output, "--source", "llm", *options)
    print(outcome.err, outcome.out, replies_in(answers_folder), output.read_text(), sep="\n")
    assert "up to 2 images" in outcome.err
    assert len(set(replies_in(answers_folder))) == 2
