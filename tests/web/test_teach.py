"""What `whytree teach` keeps on disk, whatever happens to it."""

import csv
import io
import os
import resource
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from web_helpers import CONCEPTS, command, label_of, marks_in, stored, table_of, teaching

RED = "red colour"
FORMATS = Path(__file__).parents[1] / "formats"


def true_marks(concept, pictures=range(24), about=None):
    word = CONCEPTS[about or concept]
    return [
        {"picture": n, "concept": concept, "answer": "yes" if word in label_of(n) else "no"}
        for n in pictures
    ]


def settled_model(client):
    assert client.settled()["troubles"] == {}
    return stored(client.model_file)


def save_as_a_spreadsheet(path, text, edit=lambda rows: None):
    rows = list(csv.reader(io.StringIO(text)))
    edit(rows)
    with path.open("w", encoding="utf-8-sig", newline="") as stream:
        csv.writer(stream).writerows(rows)


def test_fit_from_gives_the_same_model(shapes, model_file, cli, tmp_path):
    with teaching(shapes, model_file) as client:
        client.act(marks=true_marks(RED) + true_marks("four corners"), hurry=False)
        client.act(question=["a pointed top", "a smooth top"], hurry=False)
        client.act(marks=true_marks("a pointed top", about="three <b>corners</b>"), hurry=False)
        client.act(reword=[RED, '  crimson,  "bright" '], hurry=False)
        client.act(rename=[stored(model_file)["groups"][0], "all shapes"], hurry=False)
        client.act(strike="a round outline")
        model = settled_model(client)
        unused = {one["concept"]: one for one in client.get("figures")["signs"]}["a smooth top"]
    assert model["concepts"]['crimson, "bright"']["basis"] == "taught"
    assert not {RED, "a round outline"} & set(model["concepts"])
    assert model["groups"][0] == "all shapes"
    assert (unused["used"], unused["answers"]) == (False, 0)
    history = (tmp_path / "m-history.jsonl").read_text()
    assert not any(name in history for name in (".png", shapes.name + "/", tmp_path.name))

    cli("fit", shapes, "--from", model_file, "-o", tmp_path / "again.whytree")
    again = stored(tmp_path / "again.whytree")
    assert again["model"] == model["model"]
    assert (again["groups"], again["card"]) == (model["groups"], model["card"])


def test_undo_takes_the_last_action_of_any_kind_even_after_a_restart(shapes, model_file):
    first = stored(model_file)
    actions = [
        {"marks": true_marks(RED)},
        {"rename": [first["groups"][0], "shapes"]},
        {"reword": [RED, "crimson"]},
        {"marks": [{"picture": 0, "concept": "crimson", "answer": "?"}]},
        {"strike": "crimson"},
        {"question": ["big", "small"]},
        {"withdraw": "Struck out “crimson”"},
    ]
    with teaching(shapes, model_file) as client:
        done = [client.act(**one, hurry=False)["state"]["last"] for one in actions]
        assert client.act(id=done[4]["id"], **actions[4])["state"]["struck"] == []  # Sent twice.
        assert "is, or was" in client.act(400, reword=["a", "Red Colour"])["detail"]
        assert "already an answer" in client.act(400, question=["big", "x"])["detail"]
        assert "reworded as “crimson”" in client.act(409, marks=true_marks(RED))["detail"]
        assert "elsewhere" in client.act(409, undo=done[0]["id"])["detail"]
    assert stored(model_file)["model"] != first["model"]

    with teaching(shapes, model_file) as client:
        for last in reversed(done):
            assert client.get("state")["last"] == last
            assert client.act(undo=last["id"], hurry=False)["words"] == f"Undone: {last['words']}"
        assert client.get("state")["changes"] == []
    last = stored(model_file)
    assert marks_in(table_of(model_file)) == {}
    assert (last["model"], last["groups"]) == (first["model"], first["groups"])


def test_rewording_an_unmarked_concept_leaves_its_scores(shapes, model_file, cli, tmp_path):
    def scores():
        return cli("predict", model_file, shapes / "test", "--scores", "--json").json[0]["scores"]

    (tmp_path / "c.yaml").write_text(
        "questions:\n- {about: a shape, answers: [red colour, blue colour]}\n"
        "- {about: a shape, answers: [a round outline, four corners]}\n"
    )
    for concepts, basis in (((), "phrase"), ([str(tmp_path / "c.yaml")], "answer")):
        with teaching(shapes, model_file, **({"concepts": concepts} if concepts else {})) as client:
            model, before = stored(model_file), scores()
            old, other = [*model["concepts"]][:2]
            assert model["concepts"][old]["basis"] == basis
            client.act(reword=[old, f"{basis} one"], hurry=False)
            client.act(reword=[other, other.upper()])
            assert settled_model(client)["card"]["held_out"] is not None
            after = scores()
            assert after[f"{basis} one"] == pytest.approx(before[old], abs=1e-5)
            assert after[other.upper()] == pytest.approx(before[other], abs=1e-5)
            assert old not in after
            for _ in range(2):
                client.act(undo=client.get("state")["last"]["id"], hurry=False)


def test_a_spreadsheet_and_the_app_keep_each_others_answers(shapes, model_file):
    table = table_of(model_file)

    def by_hand(rows):
        rows[1][1], rows[2][1] = "?", ""
        del rows[3]

    with teaching(shapes, model_file) as client:
        client.act(marks=true_marks(RED, range(8, 16)), hurry=False)
        opened = table.read_text()
        client.act(marks=true_marks("four corners", [15]), hurry=False)  # In a row that it has.
        client.act(reword=[RED, "crimson"], hurry=False)
        client.act(marks=true_marks("crimson", [20, 21], RED), hurry=False)
        for _ in range(2):
            save_as_a_spreadsheet(table, opened, by_hand)
            assert settled_model(client)["marks"] == [6, 2]
            assert len(kept := marks_in(table)) == 9
        assert {concept for _, concept in kept} == {"crimson", "four corners"}

        # The last answer, deleted by hand, is no old copy: its row is still there.
        text = table.read_text()
        client.act(marks=true_marks("crimson", [22], RED), hurry=False)
        table.write_text(text + table.read_text().splitlines()[-1].replace(",yes,", ",,") + "\n")
        client.get("state")
        assert marks_in(table) == kept

        table.write_text(slipped := table.read_text().replace("yes", "yse", 1))
        assert "line 5: 'crimson' is 'yse'" in client.get("state")["troubles"]["marks"]
        client.act(marks=true_marks("crimson", [0], RED), hurry=False)
        assert table.read_text() == slipped
        table.write_text(slipped.replace("yse", "yes"))
    assert stored(model_file)["marks"] == [6, 3]

    whole = marks_in(table)
    save_as_a_spreadsheet(table, opened, by_hand)
    with teaching(shapes, model_file) as client:
        assert marks_in(table) == whole
        assert settled_model(client)["marks"] == [6, 3]


def test_a_rewording_never_takes_the_place_of_another_column(shapes, model_file):
    (table := table_of(model_file)).write_text(f"image,{RED},shiny\ntrain/red disc/0.png,yes,\n")
    with teaching(shapes, model_file) as client:
        kept = table.read_bytes()
        assert "Choose" in client.act(400, reword=[RED, "Shiny"])["detail"]
        client.act(400, reword=[RED, "sha256"])
        assert table.read_bytes() == kept


def test_the_words_of_an_undone_rewording_can_be_used_again(shapes, model_file):
    with teaching(shapes, model_file) as client:
        last = client.act(reword=[RED, "crimson"], hurry=False)["state"]["last"]
        client.act(undo=last["id"], hurry=False)
        client.act(marks=true_marks("crimson", [0, 12], RED), hurry=False)
    with teaching(shapes, model_file):
        assert [concept for _, concept in marks_in(table_of(model_file))] == ["crimson"] * 2


def test_marks_that_a_fit_added_meanwhile_stay(shapes, model_file, cli, tmp_path):
    with teaching(shapes, model_file) as client:
        client.act(marks=true_marks(RED, [0, 12]), hurry=False)
    (tmp_path / "more.csv").write_text(f"image,{RED},shiny\ntrain/red square/0.png,yes,no\n")
    cli("fit", shapes, "--from", model_file, "--marks", tmp_path / "more.csv", "-o", model_file)
    with teaching(shapes, model_file) as client:
        assert settled_model(client)["marks"] == [2, 2]
    assert len(marks_in(table_of(model_file))) == 4


def test_an_app_that_format_2_left_carries_on(shapes, tmp_path):
    """It has answers, two questions, a rewording, a strike and a name, and has been moved."""
    shutil.copytree(FORMATS / "2" / "app", tmp_path, dirs_exist_ok=True)
    model_file = tmp_path / "m.whytree"
    old, answers = stored(model_file), [*marks_in(table_of(model_file)).values()]
    with teaching(shapes, model_file) as client:
        assert len(client.get("state")["changes"]) == 5
        client.act(withdraw="Added the question “big or small”", hurry=False)
        client.act(marks=true_marks("crimson", [23], RED))
        model = settled_model(client)
        assert "Added the question “pointed or smooth”" in client.get("state")["changes"]
    assert model["marks"] == [answers.count("yes") + 1, answers.count("no")]
    assert (model["card"]["edits"], model["groups"][0]) == (old["card"]["edits"], "all shapes")
    assert model["concepts"]["crimson"]["basis"] == "taught"
    assert (
        model["card"]["data"]["candidates"] == old["card"]["data"]["candidates"] - 2 - 1
    )  # And "red colour".


def test_a_history_of_format_3_can_be_undone(shapes, tmp_path):
    shutil.copytree(FORMATS / "3" / "app", tmp_path, dirs_exist_ok=True)
    columns = {concept for _, concept in marks_in(tmp_path / "m-marks.csv")}
    assert columns == {"crimson", "a corner", "label: blue square"}
    with teaching(shapes, tmp_path / "m.whytree") as client:
        assert client.get("figures")["rounds"][0]["answers"] == 0
        for words in ("Labelled", "Pointed at", "Struck out", "Added the question", "Reworded"):
            last = client.get("state")["last"]
            assert last["words"].startswith(words)
            client.act(undo=last["id"], hurry=False)
    assert [concept for _, concept in marks_in(tmp_path / "m-marks.csv")] == [RED] * 12


def test_grids_ask_only_what_is_open(shapes, model_file):
    with teaching(shapes, model_file) as client:
        first = client.post("grid")
        (concept,) = {one["concept"] for one in first}
        client.act(marks=[one | {"answer": "?"} for one in first], hurry=False)
        second = client.post("grid", concept=concept)
        third = client.post("grid", concept=concept, waiting=second)
        assert sorted(one["picture"] for one in first + second + third) == [*range(24)]

        kept, out, *skipped = CONCEPTS
        client.act(strike=out, hurry=False)
        assert {one["concept"] for one in client.post("grid", skipped=skipped)} == {kept}
        among = client.post("grid", concept="new", among=[5, 2])
        assert [one["picture"] for one in among] == [5, 2]


@pytest.mark.parametrize("folder", ["", "train"])
def test_truth_counts_the_random_checks_alone(shapes, model_file, folder):
    with teaching(shapes / folder, model_file) as client:
        client.act(marks=true_marks(RED, range(0, 24, 3)))
        client.settled()
        assert client.get("figures")["truth"] is None
        checks = client.post("grid", check=True)
        assert {one["picture"] < 24 for one in checks} == {folder == "train"}
        client.act(
            marks=[
                true_marks(q["concept"], [q["picture"]])[0] | {"checked": q["checked"]}
                for q in checks
            ]
        )
        client.settled()
        figures = client.get("figures")
        assert 0 < figures["truth_reasons"] <= len(checks) == figures["checks"]


def test_one_no_takes_a_reason_off_that_picture_and_not_off_all(shapes, model_file):
    with teaching(shapes, model_file) as client:
        concept = client.get("details/0")["seen"][0]
        others = {one["picture"] for one in client.post("detections", concept=concept, count=24)}
        client.act(marks=[{"picture": 0, "concept": concept, "answer": "no"}])
        assert concept in settled_model(client)["concepts"]
        details = client.get("details/0")
        assert concept not in {*details["seen"]} - {*details["denied"]}
        still = {one["picture"] for one in client.post("detections", concept=concept, count=24)}
        assert len(still & others) > len(others) / 2


def test_a_corrected_label_is_learned_and_kept_and_no_file_moves(tiles, cli, tmp_path):
    (data, settings), model_file = tiles, tmp_path / "m.whytree"

    def counts(model):
        return [*model["card"]["data"]["per_class"].values()]

    files = sorted(data.rglob("*"))
    with teaching(data, model_file, **settings) as client:
        client.act(label=[0, "good", True], hurry=False)
        last = client.act(label=[0, "rust", True])["state"]["last"]
        assert counts(model := settled_model(client)) == [13, 14, 15]
        assert [(c, text) for (_, c), text in marks_in(table_of(model_file)).items()] == [
            ("label: rust", "yes")
        ]
        cli("fit", data, "--from", model_file, "-o", tmp_path / "again.whytree")
        assert stored(tmp_path / "again.whytree")["model"] == model["model"]
        client.act(undo=last["id"])
        assert counts(settled_model(client)) == [13, 15, 14]
    assert sorted(data.rglob("*")) == files


def test_requests_reach_only_the_data_and_its_own_files(shapes, model_file):
    written = model_file.stat().st_mtime_ns
    with teaching(shapes, model_file) as client:
        assert client.call("/api/pictures/29").headers["Content-Type"] == "image/jpeg"
        for path in ("30", "-1", "..%2Fa.png"):
            assert client.call(f"/api/pictures/{path}").status in (404, 422)
        for kind in ("history", "report"):
            assert client.call(f"/api/files/{kind}").status in (404, 422)
        assert client.call("/api/files/model").body == model_file.read_bytes()
        client.act(400, marks=[{"picture": -1, "concept": "a", "answer": "no"}])
        client.act(400, marks=[{"picture": 0, "concept": "sha256", "answer": "no"}])
        client.act(422, marks=[{"picture": 0, "concept": "a", "answer": "maybe"}])
        client.act(400, marks=[{"picture": 0, "concept": "Label: a", "answer": "yes"}])
        client.act(422, marks=[{"picture": 0, "concept": "a", "place": [0, 0, 2, 2]}])
        client.act(400, label=[30, "red disc", True])
        assert "Did you mean" in client.act(400, label=[0, "red dics", True])["detail"]
        client.act(422, reword=["a", " "])
        assert client.call("/api/views", headers={"X-Pictures": "of another run"}).status == 409
        assert marks_in(table_of(model_file)) == {}
    assert model_file.stat().st_mtime_ns == written  # A current model is not written again.


def test_a_model_that_is_deleted_takes_its_history_with_it(shapes, model_file, first_model):
    with teaching(shapes, model_file) as client:
        client.act(marks=true_marks(RED, [0]), hurry=False)
    table_of(model_file).unlink()
    shutil.copy(first_model, model_file)
    with teaching(shapes, model_file, nec=1) as client:
        assert (client.get("state")["last"], marks_in(table_of(model_file))) == (None, {})
        assert settled_model(client)["nec"] <= 1


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_two_tabs_a_full_disk_and_a_kill_lose_nothing(shapes, model_file, tmp_path, refused):
    table, history = tmp_path / "answers.csv", tmp_path / "m-history.jsonl"
    arguments = ["teach", shapes, "-o", model_file, "--marks", table]
    # The "browser" only notes the address that it is given.
    browser = {"BROWSER": f"sh -c 'echo \"$0\" > {tmp_path}/opened' %s"}
    blank = [{"picture": 4, "concept": RED, "answer": ""}]

    def limit_files_to(size):
        resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    # A long remark makes the table too large for a disk that still has room for the history.
    table.write_text(f"image,remark,{RED}\ntrain/red disc/0.png,{'word ' * 4000}\n")
    with command(*arguments, env=os.environ | browser) as client:
        client.settled()
        assert (tmp_path / "opened").read_text().strip() == (address := client.address)
        assert "open in `whytree teach`" in refused(*arguments, "--no-browser")
        assert "open in `whytree teach`" in refused("fit", shapes, "-o", model_file)
        with ThreadPoolExecutor(2) as tabs:
            marks = true_marks(RED, range(4, 20))
            list(tabs.map(lambda one: client.act(marks=[one], hurry=False), marks))
        client.act(marks=marks[:1])
        client.settled()
        assert stored(model_file)["marks"] == [8, 8]

        limit_files_to(history.stat().st_size + 20)  # It cuts the next line short.
        assert "Free some space" in client.act(507, marks=blank)["detail"]
        limit_files_to(15_000)
        client.act(marks=blank, hurry=False)
        client.act(reword=[RED, "crimson"])
        assert client.settled()["troubles"].keys() == {"marks", "model"}
        assert len(marks_in(table)) == 17
        client.process.kill()

    with command(*arguments, "--no-browser") as client:
        assert client.address == address
        assert client.settled()["changes"] == ["Reworded “red colour” as “crimson”"]
        assert {concept for _, concept in marks_in(table)} == {"crimson", "remark"}
        client.act(marks=true_marks("crimson", [23], RED), hurry=False)
        client.process.send_signal(signal.SIGTERM)
        assert client.process.wait(60) == 0
    model = stored(model_file)
    assert ([*model["card"]["teaching"]["concepts"]], model["marks"]) == (["crimson"], [9, 7])
    assert RED not in model["concepts"]


def test_other_photos_are_refused_and_change_no_file(shapes, model_file, refused, tmp_path):
    def files():
        return {path.name: path.read_bytes() for path in tmp_path.glob("m*")}

    others = shutil.copytree(shapes / "test", tmp_path / "others")  # The classes are the same.
    before = files()
    assert "lacks most of the pictures" in refused(
        "teach", others, "-o", model_file, "--no-browser"
    )
    assert files() == before


def test_bad_input_is_refused_in_one_line(refused, shapes, toy_files, tmp_path):
    def teach(data, *more, output=tmp_path / "m.whytree"):
        return refused("teach", data, "-o", output, "--no-browser", *more)

    (tmp_path / "classes.csv").write_text("class,red\nred disc,1\nblue disc,0\n")
    (tmp_path / "slip.csv").write_text("image,red\na.png,yes\nb.png,yse\n")
    assert "nowhere" in teach(tmp_path / "nowhere")
    assert "shows pictures" in teach(toy_files / "train.npz")
    assert "would be lost" in teach(shapes, output=tmp_path / "classes.csv")
    assert "a row for each class" in teach(shapes, "--marks", tmp_path / "classes.csv")
    assert "line 3: 'red' is 'yse'" in teach(shapes, "--marks", tmp_path / "slip.csv")
    assert "Save it as CSV" in teach(shapes, "--marks", tmp_path / "marks.xlsx")
    assert "no such file" in teach(shapes, "--concepts", tmp_path / "absent.txt")
