"""Settings of the concept sources, of cleaning, and of naming nodes."""

import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from whytree.errors import warn
from whytree.limits import MAX_CONCEPTS
from whytree.settings.base import Group

_PARTS_OF_ADDRESS = re.compile(r"(\w+://)?(?:[^/?#]*@)?([^?#@]*)(?:[?#][^@]*)?")
_UNCLEAR = "(hidden; percent-encode the password)"


def without_credentials(url: str) -> str:
    """An address as it may be shown and recorded: no user, password or query."""
    parts = _PARTS_OF_ADDRESS.fullmatch(url.strip())
    # With an @ further on, there is no telling where a password ends and the host begins.
    return "".join(parts.groups("")).rstrip("/") if parts else _UNCLEAR


def is_web_address(url: str) -> bool:
    """Whether this is an http or https address with a host and a usable port."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return valid and url.isprintable() and " " not in url


def _recordable(url: str) -> str:
    public = without_credentials(url)
    if public != url.strip().rstrip("/"):
        warn(
            f"Settings are saved in the model, so only {public} is used of that address. "
            "An address with a password belongs in OPENAI_BASE_URL."
        )
    return public


Address = Annotated[str, AfterValidator(_recordable)]
Sources = Annotated[tuple[str, ...], BeforeValidator(lambda v: (v,) if isinstance(v, str) else v)]
"""One source is a list of one."""


class CleaningSettings(Group):
    class_names: bool = True
    """Remove phrases that hold a class's name as whole words, singular or plural."""
    allowed_names: tuple[str, ...] = ()
    """Classes whose names may stand inside longer phrases, such as `red`."""
    similarity: float | None = Field(0.9, gt=0, le=1)
    """Of two phrases with a higher cosine than this, keep the plainer. `null` keeps both."""
    keep_colours: bool = True
    """Never count phrases that name different colours as duplicates. The paper does count them."""


class NamingSettings(Group):
    source: Literal["builtin", "wordnet", "llm"] = "builtin"
    """What names the nodes. Any that `wordnet` or `llm` cannot name get a built-in name."""
    tries: PositiveInt = 5
    """How often the language model is asked for valid names at one node."""


class LlmSettings(Group):
    base_url: Address | None = None
    """An OpenAI-compatible server, such as `http://localhost:11434/v1`. Else `OPENAI_BASE_URL`."""
    model: str | None = None
    """The model's name on that server."""
    vision: bool = True
    """Send training images. `false` suits a model that reads text only."""
    images_per_class: PositiveInt = 12
    """At most this many images of each class are sent."""
    images_per_prompt: PositiveInt = 4
    """How many images go with one request."""
    min_images_per_prompt: PositiveInt = 2
    """A smaller last batch is not sent, unless it is all that the class has."""
    image_size: int = Field(512, ge=16, le=4096)
    """Images are shrunk until their longer side has at most this many pixels."""
    text_prompts: PositiveInt = 3
    """At most this many requests for a class where no images are sent."""
    concepts_per_class: PositiveInt = 30
    """Stop asking about a class once it has this many phrases."""
    shared_traits: NonNegativeInt = 4
    """How many traits that a class shares with its parent group each request asks for."""
    distinct_traits: PositiveInt = 6
    """How many traits that set a class apart from its siblings each request asks for."""
    questions: bool = True
    """Also have the phrases sorted into questions with exclusive answers, where the model can."""
    max_words: PositiveInt = 5
    """Longer phrases are dropped."""
    max_tokens: PositiveInt | None = None
    """A limit on each reply. Unset, the server chooses."""
    temperature: float | None = Field(None, ge=0, le=2)
    """Unset, the server chooses."""
    timeout: PositiveFloat = Field(120, le=86_400)
    """Seconds to wait for one reply."""
    retries: NonNegativeInt = 4
    """Further tries after a time-out, a rate limit or a server error."""
    delay: float = Field(0, ge=0, le=3600)
    """Seconds to pause between requests."""


class WordnetSettings(Group):
    folder: str | None = None
    """The folder or zip file that holds `data.noun`. Else `WNSEARCHDIR`, or the usual places."""
    kinds: NonNegativeInt = 3
    """How many levels of more general kinds become concepts."""
    bank_size: PositiveInt = 3000
    """How many common nouns and adjectives the source `wordnet-bank` gives."""


class ConceptnetSettings(Group):
    dump: str | None = None
    """The file of assertions, such as `conceptnet-assertions-5.7.0.csv.gz`."""
    api: Address | None = None
    """A server to ask where there is no dump, such as `https://api.conceptnet.io`."""
    hops: int = Field(1, ge=1, le=3)
    """How many edges away from a class a concept may lie."""
    per_class: PositiveInt = 100
    """Each hop keeps this many concepts for a class, those with the heaviest edges."""
    max_words: PositiveInt = 2
    """Longer terms are dropped."""
    timeout: PositiveFloat = Field(10, le=86_400)
    """Seconds to wait for one reply from the server."""


class RandomSettings(Group):
    count: int = Field(3000, ge=1, le=MAX_CONCEPTS)
    """How many phrases the source `random` gives."""
