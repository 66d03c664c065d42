"""What a program can rely on: flags, Python signatures, settings, and the keys of each JSON output.

At a release, record them with `python tests/releases/surface.py tests/releases/VERSION`.
"""

import contextlib
import inspect
import io
import json
import sys
import tempfile
from pathlib import Path

import typer

import whytree
from whytree.cli.app import app
from whytree.cli.main import main
from whytree.settings import Settings
from whytree.settings.parsing import flattened

STORED = Path(__file__).parents[1] / "formats" / "1" / "methods"

# The keys under these are names of concepts or classes, which belong to the data.
KEYED_BY_NAME = {
    *("scores", "weights", "per_class", "assumed", "concepts", "confusion", "coverage_per_class"),
    *("concept_auc", "concept_auc_within_class", "truth_by_concept"),
}


def flags():
    """For each command: whether each flag is required, and the positional arguments in order."""
    return {
        name: {
            "flags": {
                flag: parameter.required
                for parameter in command.params
                for flag in parameter.opts
                if flag.startswith("-")
            },
            "arguments": [p.metavar for p in command.params if not p.opts[0].startswith("-")],
        }
        for name, command in typer.main.get_command(app).commands.items()
    }


def signatures():
    """Each public function's and method's parameters, as [name, kind, default]."""
    functions = {}
    for name in whytree.__all__:
        member = getattr(whytree, name)
        if inspect.isfunction(member):
            functions[name] = member
            continue
        for method, function in inspect.getmembers(member, inspect.isfunction):
            is_public = not method.startswith("_") or name == "ConceptFlowClassifier"
            if is_public and function.__module__.startswith("whytree"):
                functions[f"{name}.{method}"] = function
    return {
        name: [
            [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
            for p in inspect.signature(function).parameters.values()
        ]
        for name, function in functions.items()
        if "._" not in name or name.endswith("__init__")
    }


def run(*arguments):
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.suppress(SystemExit):
        main([str(argument) for argument in arguments])
    return printed.getvalue()


def key_paths(value, prefix=""):
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item, prefix)}
    if not isinstance(value, dict):
        return set()
    paths = {prefix + key for key in value}
    for key in value.keys() - KEYED_BY_NAME:
        paths |= key_paths(value[key], f"{prefix}{key}.")
    return paths


def json_keys(folder):
    """The dotted keys that each command prints, for a model fitted in `folder`."""
    model, train, test = folder / "model.whytree", STORED / "train.npz", STORED / "test.npz"
    rates, stop = STORED / "rates.csv", ("--set", "inference.stop_below=0.9")
    run("fit", train, "--concepts", STORED / "concepts.npz", "--nec", 2, "-o", model)
    concept = next(iter(json.loads(run("predict", model, test, "--json", "--scores"))[0]["scores"]))
    sets = ("--coverage", 0.8)
    controls = ("--random", STORED / "random.npz", "--anec", "--resamples", 2)
    commands = {
        "show": (),
        "predict": (test, "--scores", *stop, *sets),
        "explain": (test, "--versus", "cat", "--assume", f"{concept}=absent", *sets),
        "evaluate": (test, "--marks", rates, *stop, *sets),
        "ask": (train,),
        "audit": ("--train", train, "--test", test, "--marks", rates, *controls),
        "discover": (train, "-o", folder / "more.whytree", "--candidates", STORED / "concepts.npz"),
    }
    return {
        command: sorted(key_paths(json.loads(run(command, model, *arguments, "--json"))))
        for command, arguments in commands.items()
    }


def csv_columns():
    arguments = ("--scores", "--set", "inference.stop_below=0.9")
    printed = run("predict", STORED / "tree.whytree", STORED / "test.npz", *arguments)
    return printed.splitlines()[0].split(",")


def settings():
    return sorted(dict(flattened(Settings().model_dump())))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        surface = {
            "flags": flags(),
            "signatures": signatures(),
            "settings": settings(),
            "json": json_keys(Path(scratch)),
            "csv": csv_columns(),
        }
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in surface.items()]
    Path(sys.argv[1], "surface.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
