import csv
import json
import shutil
import statistics
from pathlib import Path

import numpy as np
import pytest
import toy
import yaml
from pictures import put
from PIL import Image

from whytree import ConceptFlowClassifier

SHIPPED = Path(__file__).parents[2] / "experiments"
CFM = {"method": "cfm", "concepts": "$dataset-concepts", "training.epochs": 5}
PROBE = {"name": "probe", "settings": {"method": "probe"}}


@pytest.fixture
def data(toy_files, tmp_path):
    (folder := tmp_path / "data").mkdir()
    for part in ("train", "test", "concepts"):
        shutil.copy(toy_files / f"{part}.npz", folder / f"toy-{part}.npz")
    return folder


@pytest.fixture
def arguments(data, tmp_path):
    def write(**document):
        whole = {"datasets": ["toy"], "seeds": [0, 1], "runs": [PROBE]} | document
        (tmp_path / "trial.yaml").write_text(yaml.safe_dump(whole, sort_keys=False))
        return "experiment", tmp_path / "trial.yaml", "--data", data, "-o", tmp_path / "out"

    return write


@pytest.fixture
def fits(monkeypatch):
    """The seeds of the runs that were really carried out. Seed 9 is interrupted the first time."""
    seeds, fit = [], ConceptFlowClassifier.fit

    def counted(classifier, data):
        seeds.append(classifier.settings["seed"])
        if seeds[-1] == 9 and seeds.count(9) == 1:
            raise KeyboardInterrupt
        return fit(classifier, data)

    monkeypatch.setattr(ConceptFlowClassifier, "fit", counted)
    return seeds


def results(tmp_path):
    with (tmp_path / "out" / "results.csv").open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def test_a_grid_gives_the_estimators_own_figures_as_rows_tables_and_plots(
    cli, arguments, data, tmp_path
):
    grid = {"R": [4, 12]}
    drawn = CFM | {"budget": "$R", "selection.selector": "random"}
    runs = [
        {"name": "real $x$", "settings": CFM | {"budget": "$R"}, "grid": grid, "control": "drawn"},
        {"name": "drawn", "settings": drawn, "grid": grid},
        PROBE,
    ]
    tables = [{"name": "main", "rows": ["run"], "columns": "R"}]
    figures = [{"name": "plot", "panels": [{"x": "R", "log_x": True}, {"x": "nec"}]}]
    printed = cli(*arguments(runs=runs, tables=tables, figures=figures)).out

    def accuracy(seed, **more):
        settings = CFM | {"concepts": str(data / "toy-concepts.npz"), "budget": 12} | more
        fitted = ConceptFlowClassifier(random_state=seed, settings=settings)
        return fitted.fit(data / "toy-train.npz").evaluate(data / "toy-test.npz")["accuracy"]

    blind = [accuracy(seed, **{"selection.selector": "random"}) for seed in (0, 1)]
    rows = {(row["run"], row["R"], row["seed"]): row for row in results(tmp_path)}
    assert len(rows) == 10
    assert float(rows["drawn", "12", "1"]["accuracy"]) == pytest.approx(blind[1])
    sir = float(rows["real $x$", "12", "1"]["sir"])
    assert sir == pytest.approx(100 * (accuracy(1) / blind[1] - 1), rel=1e-4)
    assert rows["probe", "", "0"]["nec"] == ""
    mean, deviation = 100 * statistics.mean(blind), 100 * statistics.stdev(blind)
    out = tmp_path / "out"
    assert f"| {mean:.1f} ± {deviation:.1f} | – |\n" in printed
    assert printed == (out / "main.md").read_text(encoding="utf-8")
    assert rf"{mean:.1f} $\pm$ {deviation:.1f}" in (out / "main.tex").read_text()
    assert Image.open(out / "plot.png").width > 600
    assert (out / "plot.pdf").read_bytes().startswith(b"%PDF")
    record = json.loads((out / "record.json").read_text())
    assert (record["seeds"], record["versions"]["numpy"]) == ([0, 1], np.__version__)
    assert str(tmp_path) not in (out / "results.csv").read_text() + str(record)


def test_an_interrupted_experiment_resumes(cli, arguments, fits, tmp_path):
    cli(*arguments(seeds=[0, 1, 9]), status=130)
    cli(*arguments(seeds=[0, 1, 9]))
    assert fits == [0, 1, 9, 9]
    assert len(results(tmp_path)) == 3


def test_a_damaged_record_or_changed_data_is_run_again(cli, arguments, fits, data, tmp_path):
    command = arguments(runs=[PROBE, PROBE | {"name": "the same by another name"}])
    cli(*command)
    assert len(fits) == 2
    next((tmp_path / "out" / "cache" / "runs").iterdir()).write_text('{"metr')
    cli(*command)
    assert len(fits) == 3
    toy.written(data / "toy-test.npz", toy.images(per_class=5, seed=9))
    cli(*command)
    assert len(fits) == 5


def test_a_failed_run_loses_no_other(refused, arguments, tmp_path):
    impossible = {"name": "tiny", "settings": CFM | {"budget": 2}}
    assert "2 run(s) failed" in refused(*arguments(runs=[impossible, PROBE]))
    rows = results(tmp_path)
    assert ["too small" in row["error"] for row in rows] == [True, True, False, False]
    assert [bool(row["accuracy"]) for row in rows] == [False, False, True, True]
    assert "| tiny | failed |" in (tmp_path / "out" / "table.md").read_text(encoding="utf-8")


def test_what_is_missing_is_reported_and_skipped(cli, refused, arguments, tmp_path):
    listless = {"name": "listless", "settings": CFM | {"concepts": "absent"}}
    told = cli(*arguments(datasets=["gone", "cub", "toy"], runs=[listless, PROBE])).err
    assert "Skipped gone" in told
    assert told.count("`whytree download") == told.count("`whytree download cub") == 1
    assert told.count("Skipped listless on toy: there is no file absent") == 1
    assert {row["run"] for row in results(tmp_path)} == {"probe"}
    assert "holds nothing that trial.yaml can run on" in refused(*arguments(datasets=["gone"]))


def test_a_file_that_no_experiment_wrote_is_not_replaced(refused, arguments, fits, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "notes.md").write_text("mine")
    assert "notes.md: is from no experiment" in refused(*arguments(tables=[{"name": "notes"}]))
    assert not fits


def test_the_samples_experiment_runs(cli, tmp_path):
    for split, count in (("train", 2), ("test", 1)):  # Encoding all of it would take a minute.
        for name in ("car", "cat", "tree"):
            for file in sorted((toy.SAMPLE / split / name).iterdir())[:count]:
                put(tmp_path / "sample" / split / name / file.name, file.read_bytes())
    experiment = yaml.safe_load((SHIPPED / "sample.yaml").read_text())
    experiment["runs"] = [experiment["runs"][0] | {"grid": {"limit": [5]}}]
    (tmp_path / "sample.yaml").write_text(yaml.safe_dump(experiment))
    cli("experiment", tmp_path / "sample.yaml", "-o", tmp_path / "out")
    assert [float(row["accuracy"]) > 0.5 for row in results(tmp_path)] == [True]


def test_the_bundled_sample_needs_no_data(cli, arguments, tiny_encoder, tmp_path):
    cli(*arguments(datasets=["sample"], seeds=[0]), *tiny_encoder)
    assert [row["dataset"] for row in results(tmp_path) if row["accuracy"]] == ["sample"]


def test_a_grid_keeps_its_numbers_and_null_unsets(cli, arguments, tmp_path):
    runs = [{"name": "cbm", "settings": {"method": "cbm", "concepts": "toy-concepts", "nec": "$n"}}]
    cli(*arguments(runs=[runs[0] | {"grid": {"n": [None, 1.5]}}], seeds=[0]))
    dense, sparse = results(tmp_path)
    assert [json.loads(row["settings"])["nec"] for row in (dense, sparse)] == [None, 1.5]
    assert float(sparse["nec"]) <= float(sparse["n"]) == 1.5 < float(dense["nec"])


def test_the_other_measures_and_paths(cli, arguments, tmp_path):
    runs = [
        {"name": "search", "settings": CFM, "measure": "validation"},
        {"name": "cost", "settings": CFM | {"inference.beam": 1}, "measure": "cost"},
        {"name": "audit", "settings": CFM, "measure": "audit", "explain": ["Swan", "emu"]},
    ]
    cli(*arguments(runs=runs, seeds=[0]))
    search, cost, audit = results(tmp_path)
    assert (search["accuracy"], float(search["validation_accuracy"]) > 0.5) == ("", True)
    assert 1 < float(cost["nodes_evaluated"]) < 4
    assert float(cost["microseconds"]) > 0
    assert float(audit["random_drawn"]) < float(audit["accuracy"])
    paths = (tmp_path / "out" / "paths.md").read_text(encoding="utf-8")
    assert paths.count("(toy)") == paths.count("swan (toy)") == 1
    assert "long neck" in paths
    assert (tmp_path / "out" / "paths.png").exists()


def test_images_in_their_own_layout_are_encoded_once(
    cli, arguments, fits, data, tiny_encoder, tmp_path
):
    for split, shades in (("train", (150, 200, 250)), ("test", (180,))):
        for channel, name in enumerate(("red", "green")):
            (folder := data / "paint-1.0" / split / name).mkdir(parents=True)
            for shade in shades:
                colour = tuple(shade * (place == channel) for place in range(3))
                Image.new("RGB", (32, 32), colour).save(folder / f"{shade}.png")
    command = arguments(datasets=["paint"], variables={"paint": {"folder": "paint-*"}}, seeds=[0])
    cli(*command, *tiny_encoder)
    cli(*command, *tiny_encoder)
    assert (len(fits), results(tmp_path)[0]["accuracy"]) == (1, "1.0")


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"seed": 1}, "unknown key 'seed'. Did you mean 'seeds'?"),
        ({"runs": [{"nam": "a"}]}, "unknown key 'nam'. Did you mean 'name'?"),
        ({"runs": []}, "runs: List should have at least 1 item"),
        ({"runs": [PROBE, PROBE]}, "'probe' is listed twice"),
        ({"runs": [PROBE | {"grid": {"nec": [1]}}]}, "'nec' is a column of the results"),
        ({"runs": [PROBE | {"grid": {"R": []}}]}, "has no points"),
        ({"runs": [PROBE | {"control": "prob"}]}, "unknown run 'prob'. Did you mean 'probe'?"),
        ({"settings": {"budgt": 3}}, "run 'probe': unknown setting 'budgt'"),
        ({"settings": {"budget": "$size"}}, "$size has no value for toy"),
        ({"tables": [{"name": "t", "values": ["acuracy"]}]}, "Did you mean 'accuracy'?"),
        ({"tables": [{"name": "../t"}]}, "tables > 1 > name"),
        ({"variables": "absent.yaml"}, "absent.yaml"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(refused, arguments, fits, document, message):
    assert message in refused(*arguments(**document))
    assert not fits


def test_multiply_adds_worked_out_by_hand(cli, arguments, data, tmp_path):
    (data / "tree.json").write_text(json.dumps([toy.CLASSES[:6], *toy.CLASSES[6:]]))
    settings = CFM | {"hierarchy.taxonomy": "tree", "budget": 4, "allocation.alpha": 0}
    cli(*arguments(runs=[{"name": "cost", "settings": settings, "measure": "cost"}], seeds=[0]))
    # Every class passes the root's 3 branches, and six of the eight pass a node of 6.
    assert float(results(tmp_path)[0]["multiply_adds"]) == 2 * (768 + 3) + 0.75 * 2 * (768 + 6)


def test_names_stay_text_in_both_formats(cli, arguments, tmp_path):
    printed = cli(*arguments(runs=[PROBE | {"name": r"<i>50% & \x_1|"}], seeds=[0])).out
    assert r"| \<i\>50% \& \\x\_1\| |" in printed
    assert r"$<$i$>$50\% \& \textbackslash{}x\_1$|$ &" in (tmp_path / "out/table.tex").read_text()


def test_every_shipped_experiment_is_valid(refused, tmp_path):
    files = set(SHIPPED.glob("*.yaml")) - {SHIPPED / "datasets.yaml"}
    assert files
    for file in files:  # The file is checked whole before its data is looked for.
        command = "experiment", file, "--data", tmp_path / "none", "-o", tmp_path
        assert "none: is not a folder" in refused(*command)


@pytest.mark.manual
def test_the_quick_experiment_shows_the_papers_main_claim(cli, shared, tmp_path):
    data = shared / "embeddings"
    cli("experiment", SHIPPED / "quick.yaml", "--data", data, "-o", tmp_path / "out")
    found = {(r["run"], r["R"]): float(r["accuracy"]) for r in results(tmp_path)}
    assert found["Tree, random phrases", "60"] + 0.05 < found["Flat, random phrases", "60"]
