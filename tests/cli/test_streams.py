"""Commands whose streams are closed, or that are interrupted, each in a process of its own."""

import os
import subprocess
import sys
import warnings

import pytest

from whytree.errors import warn

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses a POSIX shell and its signals")


def run(*arguments, redirect="", prelude="", **streams):
    program = f"{prelude}\nfrom whytree.cli.main import main; main()"
    command = ["sh", "-c", f'exec "$@" {redirect}', "sh", sys.executable, "-c", program]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run([*command, *map(str, arguments)], text=True, **streams)


@pytest.fixture
def unread_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_a_model_is_saved_though_nobody_reads_the_messages(toy_files, tmp_path, unread_pipe, cli):
    fit = ["fit", toy_files / "train.npz", "--concepts", toy_files / "concepts.npz"]
    fit += ["--set=inference.stop_below=0.5", "--set=holdout.enabled=false"]  # The first warns.
    run(*fit, "-o", tmp_path / "m", stderr=unread_pipe)
    assert cli("show", tmp_path / "m", "--json").json["classes"]


def test_a_closed_pipe_ends_without_a_traceback(unread_pipe):
    unread = run("--version", stdout=unread_pipe)
    assert (unread.returncode, unread.stderr) == (1, "")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_under_standard_output_is_one_line():
    outcome = run("--version", redirect=">/dev/full")
    assert outcome.returncode == 2
    assert outcome.stderr == "error: No space left on device. Put that right and try again.\n"


INTERRUPTED_IMPORT = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(
    lambda event, args: event == "import" and args[0] == "typer" and signal.raise_signal(2)
)
"""


def test_ctrl_c_during_imports_ends_quietly():
    outcome = run("--version", prelude=INTERRUPTED_IMPORT)
    assert (outcome.returncode, outcome.stdout, outcome.stderr) == (130, "", "")


def test_a_warning_is_printed_once_and_as_text(cli, monkeypatch):
    def warn_in_each_fold(*_, **__):
        for _ in range(3):
            with warnings.catch_warnings():  # This makes Python forget what it has shown.
                warn("'a\x1b[2J' has one image.")
        sys.exit(0)

    monkeypatch.setattr("whytree.cli.app.app", warn_in_each_fold)
    assert cli().err == "warning: 'a\\x1b[2J' has one image.\n"
