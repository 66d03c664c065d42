"""From a fresh clone to the first explanation of `make demo`, at each of some commits.

    python benchmarks/install.py HEAD OTHER

Download the encoder first. On a machine that is not idle, compare the CPU seconds.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]


def cpu_seconds(process: psutil.Process) -> float:
    """With those of its children, running or ended."""
    return sum(sum(one.cpu_times()[:4]) for one in [process, *process.children(recursive=True)])


def first_explanation(commit: str, folder: Path) -> list[float]:
    """The seconds, the CPU seconds of the install and of all, and the environment's megabytes."""
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    environment = os.environ | {"WHYTREE_CACHE": str(folder / "cache"), "PYTHONUNBUFFERED": "1"}
    environment.pop("PYTHONPATH", None)
    start, spent = time.perf_counter(), {}
    options = {"cwd": folder, "env": environment, "text": True, "start_new_session": True}
    with psutil.Popen(["make", "demo"], stdout=subprocess.PIPE, **options) as make:
        for line in make.stdout:
            if line.startswith("$ whytree "):
                spent[line.split()[2]] = cpu_seconds(make)
            if "explain" in spent:
                os.killpg(make.pid, signal.SIGTERM)
                break
        else:
            sys.exit(f"At {commit}, the demo explained nothing.")
    seconds = time.perf_counter() - start
    kibibytes = int(subprocess.check_output(["du", "-sk", folder / ".venv"]).split()[0])
    return [seconds, spent["fit"], spent["explain"], kibibytes * 1024 / 1e6]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("commits", nargs="+")
    print("| Commit | Seconds | CPU seconds to install | In all | MB |\n|---|--:|--:|--:|--:|")
    for commit in parser.parse_args().commits:
        with tempfile.TemporaryDirectory() as folder:
            figures = first_explanation(commit, Path(folder))
        print(f"| {commit} | {' | '.join(f'{one:.0f}' for one in figures)} |", flush=True)


if __name__ == "__main__":
    main()
