"""Every example of the tutorial and the README runs, in order, on some of the bundled drawings."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from toy import SAMPLE

ROOT = Path(__file__).parents[1]
CLASSES = ("aeroplane", "car", "cat", "dog")


def examples(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def commands(page):
    lines = (line for block in examples(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True) for line in lines if re.match("whytree|curl", line)]


@pytest.fixture
def photos(tmp_path, monkeypatch):
    for name in CLASSES:
        for split, count in [("train", 6), ("test", 1)]:
            (folder := tmp_path / "photos" / split / name).mkdir(parents=True)
            for file in sorted((SAMPLE / split / name).iterdir())[:count]:
                shutil.copy(file, folder)
    monkeypatch.chdir(tmp_path)


@contextmanager
def running(arguments):
    """Yields the server's address."""
    command = [sys.executable, "-m", "whytree", *arguments, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1].rstrip("/")
        finally:
            server.terminate()
            server.communicate()
    assert server.returncode == 0


def answer_some_checks(cli):
    """What a person leaves behind in the app."""
    questions = cli("ask", "model.whytree", "photos", "--check", "--count", 1, "--json").json
    Path("model-marks.csv").write_text("image,{concept}\n{id},yes\n".format(**questions[0]))


def test_the_tutorials_commands(cli, photos):
    printed = {}
    with ExitStack() as servers:
        for program, *arguments in commands("docs/tutorial.md"):
            if program == "curl":
                url = arguments.pop().replace("http://127.0.0.1:8000", printed["serve"])
                reply = subprocess.check_output(["curl", "-s", "--noproxy", "*", *arguments, url])
                printed["curl"] = json.loads(reply)
            elif arguments[0] == "serve":
                printed["serve"] = servers.enter_context(running(arguments))
            elif arguments[0] == "teach":
                with running([*arguments, "--no-browser"]) as address:
                    assert "token=" in address
                answer_some_checks(cli)
            else:
                printed[arguments[0]] = cli(*arguments).out
    assert "seen, unchecked" in printed["explain"]
    assert "Truth" in printed["evaluate"]
    assert (printed["curl"][0]["label"], "review" in printed["curl"][0]) == ("car", True)
    assert "Compared with model.whytree" in printed["fit"]


def test_the_readmes_commands_are_the_tutorials():
    tutorial = commands("docs/tutorial.md")
    assert len(commands("README.md")) >= 4
    for command in commands("README.md"):
        assert any(whole[: len(command)] == command for whole in tutorial), command


@pytest.mark.parametrize("page", ["docs/tutorial.md", "README.md"])
def test_the_python_example(page, photos, capsys):
    (example,) = examples(page, "python")
    exec(example, {})
    assert "car" in capsys.readouterr().out
