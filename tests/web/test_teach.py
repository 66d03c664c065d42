"""What `whytree teach` keeps on disk, whatever happens to it."""

import os
import resource
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from web_helpers import CONCEPTS, command, marks_in, teaching

from whytree.model.file import load_model


def true_marks(client, concept, about=None):
    """The right answer for each training picture."""
    pictures = client.session.teaching.training.examples
    word = CONCEPTS[about or concept]
    return [
        {"picture": number, "concept": concept, "answer": "yes" if word in one.label else "no"}
        for number, one in enumerate(pictures)
    ]


def settled_model(client):
    assert client.settled()["troubles"] == {}
    return load_model(client.session.files.model)


def test_fit_from_gives_the_same_model(shapes, model_file, cli, tmp_path):
    with teaching(shapes, model_file) as client:
        for concept in ("red colour", "four corners"):
            client.post("marks", marks=true_marks(client, concept))
        client.post("question", answers=["a pointed top", "a smooth top"])
        client.post("marks", marks=true_marks(client, "a pointed top", "three <b>corners</b>"))
        client.post("reword", concept="red colour", words='  crimson,  "bright" ')
        client.post("strike", concept="a round outline")
        client.post("rename", group=load_model(model_file).tree.names[0], words="all shapes")
        taught = settled_model(client)
    assert taught.bank.block_of['crimson, "bright"'].basis == "taught"
    assert not {"red colour", "a round outline"} & set(taught.concepts)
    assert taught.tree.names[0] == "all shapes"

    cli("fit", shapes, "--from", model_file, "-o", tmp_path / "again.whytree")
    again = load_model(tmp_path / "again.whytree")
    assert again.fingerprint == taught.fingerprint
    assert (again.tree.names, again.card) == (taught.tree.names, taught.card)


def test_everything_can_be_undone(shapes, model_file):
    first = load_model(model_file)
    with teaching(shapes, model_file) as client:
        before = client.post("marks", marks=true_marks(client, "red colour"), hurry=True)
        taught = settled_model(client)
        unmarked = next(one for one in taught.concepts if one != "red colour")
        records = [
            client.post("rename", group=first.tree.names[0], words="shapes"),
            client.post("reword", concept="red colour", words="crimson"),
            client.post("reword", concept=unmarked, words="a plain shape"),
            client.post("strike", concept="crimson"),
        ]
        client.post("question", answers=["big", "small"])
        assert settled_model(client).fingerprint != taught.fingerprint
        assert "Undo that first" in client.post("withdraw", 400, record=records[1])["detail"]
        assert "is, or was" in client.post("reword", 400, concept="a", words="Red Colour")["detail"]
        assert "already an answer" in client.post("question", 400, answers=["big", "x"])["detail"]

        client.post("withdraw-question", answers=["big", "small"])
        for record in reversed(records):
            client.post("withdraw", record=record)
        assert settled_model(client).fingerprint == taught.fingerprint
        assert not client.session.files.questions.exists()

        client.post("marks", marks=before, hurry=True)  # The model has learned them by now.
        last = settled_model(client)
        assert marks_in(client.session.files.marks) == {}
    assert (last.fingerprint, last.tree.names) == (first.fingerprint, first.tree.names)


def test_grids_ask_only_what_is_open(shapes, model_file):
    with teaching(shapes, model_file) as client:
        first = client.post("grid")
        (concept,) = {one["concept"] for one in first}
        client.post("marks", marks=[one | {"answer": "?"} for one in first])
        second = client.post("grid", concept=concept)
        third = client.post("grid", concept=concept, waiting=second)
        assert sorted(one["picture"] for one in first + second + third) == [*range(24)]

        kept, out, *skipped = CONCEPTS
        client.post("strike", concept=out)
        assert {one["concept"] for one in client.post("grid", skipped=skipped)} == {kept}
        among = client.post("grid", concept="new", among=[5, 2])
        assert [one["picture"] for one in among] == [5, 2]


def test_requests_reach_only_the_data_and_its_own_files(shapes, model_file):
    with teaching(shapes, model_file) as client:
        assert client.call("/api/pictures/29").headers["Content-Type"] == "image/jpeg"
        for path in (
            "pictures/30",
            "pictures/-1",
            "pictures/..%2Fa.png",
            "files/questions",
            "files/report",
        ):
            assert client.call(f"/api/{path}").status in (404, 422)
        assert client.call("/api/files/model").body == model_file.read_bytes()
        client.post("marks", 400, marks=[{"picture": -1, "concept": "a", "answer": "no"}])
        client.post("marks", 422, marks=[{"picture": 0, "concept": "a", "answer": "maybe"}])
        client.post("reword", 422, concept="a", words=" ")
        assert client.call("/api/views", headers={"X-Pictures": "of another run"}).status == 409
        assert marks_in(client.session.files.marks) == {}


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_two_tabs_a_full_disk_and_a_kill_lose_nothing(shapes, tmp_path, refused):
    model_file, marks_file = tmp_path / "new" / "m.whytree", tmp_path / "answers.csv"
    arguments = ["teach", shapes, "-o", model_file, "--marks", marks_file]
    concepts = ["--concepts", shapes.parent / "concepts.txt"]
    # The "browser" only notes the address that it is given.
    browser = {"BROWSER": f"sh -c 'echo \"$0\" > {tmp_path}/opened' %s"}

    def mark(picture, concept="red colour", status=200):
        answer = "yes" if picture >= 12 else "no"
        marks = [{"picture": picture, "concept": concept, "answer": answer}]
        return client.post("marks", status, marks=marks)

    def limit_files_to(size):
        resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with command(*arguments, *concepts, env=os.environ | browser) as client:
        client.settled()
        assert (tmp_path / "opened").read_text().strip() == client.address
        assert "open in another" in refused(*arguments, "--no-browser")
        with ThreadPoolExecutor(2) as tabs:
            list(tabs.map(mark, range(4, 20)))
        assert len(marks_in(marks_file)) == 16

        limit_files_to(10)
        assert "Free some space" in mark(0, status=507)["detail"]
        client.post("strike", 507, concept="blue colour")
        client.post("reword", 507, concept="red colour", words="crimson")
        limit_files_to(5000)  # Room for the marks, but not for the model.
        client.post("reword", 507, concept="red colour", words="crimson")
        assert {concept for _, concept in marks_in(marks_file)} == {"red colour"}
        assert "cannot be written" in client.settled()["troubles"]["save"]
        assert load_model(model_file).marks is None
        limit_files_to(resource.RLIM_INFINITY)

        client.post("strike", concept="four corners")
        mark(0)
        client.process.kill()

    with command(*arguments, "--no-browser") as client:
        assert client.settled()["struck"] == ["four corners"]
        assert client.get("figures")["answers"] == 17
        mark(1)
        client.process.send_signal(signal.SIGTERM)
        assert client.process.wait(60) == 0
    assert load_model(model_file).marks.of_images.known.sum() == 18


def test_a_current_model_is_opened_and_not_rewritten(shapes, model_file):
    written = model_file.stat().st_mtime_ns
    with teaching(shapes, model_file):
        assert model_file.stat().st_mtime_ns == written
    with teaching(shapes, model_file, nec=1) as client:
        assert settled_model(client).nec <= 1


def test_bad_input_is_refused_in_one_line(refused, shapes, toy_files, tmp_path):
    def teach(data, *more, output=tmp_path / "m.whytree"):
        return refused("teach", data, "-o", output, "--no-browser", *more)

    (tmp_path / "classes.csv").write_text("class,red\nred disc,1\nblue disc,0\n")
    assert "nowhere" in teach(tmp_path / "nowhere")
    assert "shows pictures" in teach(toy_files / "train.npz")
    assert "would be lost" in teach(shapes, output=tmp_path / "classes.csv")
    assert "a row for each class" in teach(shapes, "--marks", tmp_path / "classes.csv")
    assert "Save it as CSV" in teach(shapes, "--marks", tmp_path / "marks.xlsx")
    assert "no such file" in teach(shapes, "--concepts", tmp_path / "absent.txt")
