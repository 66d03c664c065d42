"""The import graph of the pages' scripts, under the names by which a server gives them out."""

import posixpath
import re
from graphlib import TopologicalSorter
from importlib.resources import files

FOLDERS = {"": "web/static", "views/": "views/report/scripts"}
SOURCES = {
    prefix + file.name: file.read_text("utf-8")
    for prefix, folder in FOLDERS.items()
    for file in (files("whytree") / folder).iterdir()
    if file.name.endswith(".js")
}


def imports(module):
    """Pairs of a module and a name taken from it."""
    found = re.findall(r'^import \{([^}]+)\} from "\./(.+)";$', SOURCES[module], re.M)
    for alias, path in re.findall(r'^import \* as (\w+) from "\./(.+)";$', SOURCES[module], re.M):
        used = re.findall(rf"(?<![\w/.]){alias}\.(\w+)", SOURCES[module])
        found.append((" ".join(used), path))
    assert len(found) == len(re.findall(r"^import\b", SOURCES[module], re.M)), module
    folder = posixpath.dirname(module)
    return {
        (posixpath.join(folder, path), name)
        for names, path in found
        for name in re.findall(r"\w+", names)
    }


def exports(module):
    declaration = r"^export (?:async )?(?:function|class|const|let) (\w+(?:, \w+)*)"
    found = re.findall(declaration, SOURCES[module], re.M)
    return {(module, name) for names in found for name in names.split(", ")}


def test_no_import_goes_in_a_circle():
    graph = {module: {source for source, _ in imports(module)} for module in SOURCES}
    assert set(TopologicalSorter(graph).static_order()) == set(SOURCES)


def test_every_imported_name_is_exported():
    imported = set().union(*map(imports, SOURCES))
    assert ("views/dom.js", "el") in imported
    assert imported - set().union(*map(exports, SOURCES)) == set()
