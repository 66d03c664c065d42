"""The source `conceptnet`: what a class has, is made of, is like and is a kind of."""

from collections.abc import Callable, Iterable

from whytree.concepts.candidates import Candidates
from whytree.concepts.conceptnet.api import ConceptnetApi
from whytree.concepts.conceptnet.dump import read_dump
from whytree.concepts.conceptnet.edges import Link
from whytree.concepts.context import SourceContext
from whytree.concepts.merging import Entry, encoded
from whytree.concepts.saved import SavedAnswers
from whytree.concepts.words import dictionary_forms, plurals
from whytree.errors import WhytreeError, note, warn
from whytree.names import listed
from whytree.progress import progress
from whytree.settings.sources import ConceptnetSettings

Lookup = Callable[[str], list[Link]]


def conceptnet_candidates(context: SourceContext) -> Candidates:
    """The terms around each class, with their edges' weights as priorities."""
    links_of = _lookup(context)
    entries, unknown = [], []
    with progress("Looking up classes", len(context.classes)) as advance:
        for label, name in enumerate(context.classes):
            found = _neighbourhood(name, links_of, context.settings.conceptnet)
            entries += [Entry(term.replace("_", " "), label, rank) for term, rank in found.items()]
            if not found:
                unknown.append(repr(name))
            advance(1)
    if unknown:
        warn(f"ConceptNet has no concepts for {listed(unknown)}.")
    return encoded(entries, context.encoder)


def _lookup(context: SourceContext) -> Lookup:
    settings = context.settings.conceptnet
    saved = SavedAnswers("conceptnet", enabled=context.settings.encoder.cache)
    if settings.dump:
        links = read_dump(settings.dump, saved)
        return lambda term: links.get(term, [])
    if settings.api:
        api = ConceptnetApi(settings.api, settings.timeout, saved, offline=context.offline)
        if not context.offline:
            note(f"Looking up the class names at {settings.api}, where the cache lacks them.")
        return api.links_of
    raise WhytreeError(
        "`conceptnet` needs its data. Download conceptnet-assertions-5.7.0.csv.gz and "
        "--set conceptnet.dump=FILE, or --set conceptnet.api=https://api.conceptnet.io."
    )


def _neighbourhood(name: str, links_of: Lookup, settings: ConceptnetSettings) -> dict[str, float]:
    """A term's rank is the lightest weight on its path, divided by the number of hops."""
    forms = (form for step in dictionary_forms(name) for form in step if "-" not in form)
    start = next((form for form in forms if links_of(form)), None)
    if start is None:
        return {}
    ranks: dict[str, float] = {}
    frontier = {start: float("inf")}
    for hop in range(1, settings.hops + 1):
        reached = [
            (neighbour, min(weight, so_far))
            for term, so_far in frontier.items()
            for neighbour, weight in links_of(term)
            if neighbour.count("_") < settings.max_words
        ]
        frontier = _heaviest(reached, {start, *ranks}, settings.per_class)
        ranks |= {term: weight / hop for term, weight in frontier.items()}
    return ranks


def _heaviest(links: Iterable[Link], known: set[str], count: int) -> dict[str, float]:
    """The new terms with the heaviest edges. A term and its plural count as one."""
    seen = known | {plural for term in known for plural in plurals(term)}
    weights: dict[str, float] = {}
    for term, weight in links:
        if term not in seen:
            weights[term] = max(weight, weights.get(term, 0))
    for term in sorted(weights):
        for plural in plurals(term) if term in weights else ():
            weights[term] = max(weights[term], weights.pop(plural, 0))
    return dict(sorted(weights.items(), key=lambda link: (-link[1], link[0]))[:count])
