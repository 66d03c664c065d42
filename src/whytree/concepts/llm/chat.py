"""Asking the server: saved replies first, and a clear line for each way that it can fail."""

import base64
import io
import os
import re
import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from whytree.concepts.saved import SavedAnswers, not_saved
from whytree.data.images import ImageSource, prepare_image
from whytree.errors import WhytreeError, missing_extra, note, warn
from whytree.settings import Settings
from whytree.settings.sources import is_web_address, without_credentials

if TYPE_CHECKING:
    import openai

_OPENAI = "https://api.openai.com/v1"
# The client fills other headers from the environment: the key, the organisation, the project.
_PUBLIC_HEADER = re.compile("host|accept|content-(type|length)|user-agent|x-stainless-raw-response")
_FILTERED = re.compile(
    r'content_filter"|content_?policy_?violation|ResponsibleAIPolicyViolation|flagged', re.I
)
_BAD_KEY = re.compile(r"(invalid|incorrect|wrong)[ _](api[ _])?key|key (is )?not valid", re.I)
_RESUME = "and run again; replies so far are saved."
_ADVICE = {
    402: f"Add credit {_RESUME}",
    403: "Check llm.model, and what OPENAI_API_KEY may use.",
    404: "Check llm.model, and the address, which usually ends in /v1.",
    429: f"Wait, set llm.delay or add credit, {_RESUME}",
}
_FAULTS = {
    **dict.fromkeys(("length", "model_length", "max_tokens"), "cut off"),
    **dict.fromkeys(("content_filter", "refusal", "safety"), "refused"),
}
_SHORTEST_SECRET = 6  # Local servers take any key, and hiding one such as "x" would garble text.
_LONGEST_QUOTE = 200


class Picture(NamedTuple):
    source: ImageSource
    digest: str
    size: int
    """The most pixels that its longer side is sent with."""


class Prompt(NamedTuple):
    turns: tuple[str, ...]
    """The user and the assistant by turns, beginning and ending with the user."""
    pictures: tuple[Picture, ...] = ()
    """They go before the last turn's text."""
    attempt: int = 0
    """Tells a question that is asked again from its first asking."""


class Reply(NamedTuple):
    text: str
    fault: str = ""
    """`cut off`, `refused` or `empty`, if so."""


class Chat:
    """One model on one server. It connects only when a reply is not saved."""

    def __init__(
        self,
        settings: Settings,
        load: Callable[[], str],
        image_advice: str = "",
        offline: bool = False,
    ) -> None:
        """`load` says how much is still to send. `image_advice` ends an error about images."""
        self._settings = llm = settings.llm
        own = os.environ.get("OPENAI_BASE_URL", "").strip()
        self.server = without_credentials(llm.base_url or own)
        # A config or a model may name any server. The path counts, as gateways share a host.
        self._is_own = self.server == without_credentials(own or _OPENAI)
        self._address = own if own and self._is_own else self.server
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self.offline, self._load, self._image_advice = offline, load, image_advice
        self._limit_name, self._last_refusal, self._has_sent = "max_tokens", "", False
        self._asked: list[Prompt] = []
        self.saved = SavedAnswers("llm", enabled=settings.encoder.cache)
        if not is_web_address(self.server):
            cause = f"{self.server!r} is no web address" if self.server else "none is set"
            raise WhytreeError(
                f"`llm` needs a server, and {cause}. Set llm.base_url or OPENAI_BASE_URL, to "
                "http://localhost:11434/v1 for Ollama or https://api.openai.com/v1 for OpenAI."
            )
        if not llm.model:
            raise WhytreeError(f"`llm` needs a model of {self.server}: add --set llm.model=NAME.")
        self.model = llm.model

    def __str__(self) -> str:
        return f"{self.model} at {self.server}"

    def saved_reply(self, prompt: Prompt) -> Reply | None:
        match self.saved.get(self._question(prompt)):
            case [str(text), str(fault)]:
                return Reply(text, fault)
        return None

    def ask(
        self,
        prompt: Prompt,
        tidy: Callable[[Reply], Reply] = lambda reply: reply,
        is_usable: Callable[[Reply], object] = bool,
    ) -> Reply:
        """The saved reply, or else a new one, which is tidied, and saved at once if usable."""
        self._asked.append(prompt)
        if (reply := self.saved_reply(prompt)) and is_usable(reply):
            if len(self._asked) == 1:
                note(f"Using the saved replies of {self}.")
            return reply
        if self.offline:
            raise not_saved("llm", self.server)
        if is_usable(reply := tidy(self._send(prompt))):
            self.saved.put(self._question(prompt), reply)
        return reply

    def forget(self) -> None:
        """Let the next run ask afresh all that this one has asked."""
        for prompt in self._asked:
            self.saved.forget(self._question(prompt))

    def fault_in(self, reply: Reply) -> str | None:
        """Why a reply is of no use, if the server said so, and the way out."""
        return {
            "cut off": "its last reply was cut off. Raise llm.max_tokens, or try another model.",
            "refused": f"it refused{self._last_refusal}. Try another model.",
            "empty": "its last reply was empty. Try another model.",
        }.get(reply.fault)

    def _send(self, prompt: Prompt) -> Reply:
        """The client waits out faults that may pass."""
        if not self._has_sent:
            note(f"Sending {self._load()}, to {self}.")
        time.sleep(self._settings.delay if self._has_sent else 0)
        self._has_sent = True
        response = self._post(_messages(prompt))
        if response.is_success:
            return self._reply_in(response)
        if self._limit_name == "max_tokens" and "max_completion_tokens" in response.text:
            self._limit_name = "max_completion_tokens"  # as reasoning models call it
            return self._send(prompt)
        if response.status_code in (400, 403) and _FILTERED.search(response.text):
            self._last_refusal = f" ({self._complaint(response)})"
            warn(f"{self} filtered out a request{self._last_refusal}. Such requests are skipped.")
            return Reply("", "refused")
        raise WhytreeError(f"{self}: {self._explained(response, prompt)}")

    def _question(self, prompt: Prompt) -> dict[str, Any]:
        return {
            "server": self.server,
            "turns": prompt.turns,
            "pictures": [(picture.digest, picture.size) for picture in prompt.pictures],
            "attempt": prompt.attempt,
            **self._settings.model_dump(include={"model", "max_tokens", "temperature"}),
        }

    @cached_property
    def _client(self) -> "openai.OpenAI":
        try:
            import openai
        except ImportError:
            raise missing_extra("A language model", "llm") from None
        if not (self._key.isascii() and self._key.isprintable()):
            raise WhytreeError("OPENAI_API_KEY holds a sign that no key has. Paste it again.")
        parts = urlsplit(self._address)
        login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
        return openai.OpenAI(
            base_url=self.server,
            default_query=dict(parse_qsl(parts.query)),
            api_key=self._key or "none",  # The client insists on one; local servers do not.
            timeout=self._settings.timeout,
            max_retries=self._settings.retries,
            http_client=openai.DefaultHttpxClient(
                auth=login,
                follow_redirects=False,  # The images go only where it was said that they would.
                event_hooks={"request": [] if self._is_own else [_drop_private_headers]},
            ),
        )

    def _post(self, messages: list[Any]) -> Any:
        """The last HTTP response, whatever its status."""
        client, llm = self._client, self._settings
        import openai

        options = {"temperature": llm.temperature, self._limit_name: llm.max_tokens}
        try:
            return client.chat.completions.with_raw_response.create(
                model=self.model,
                messages=messages,
                extra_body={name: value for name, value in options.items() if value is not None},
            ).http_response
        except openai.APIStatusError as error:
            return error.response
        except openai.APITimeoutError:
            cause = f"no reply in {llm.timeout:g} seconds. Raise llm.timeout"
        except openai.APIConnectionError:
            cause = "cannot connect. Check that the server is running there,"
        raise WhytreeError(f"{self}: {cause} {_RESUME}")

    def _reply_in(self, response: Any) -> Reply:
        try:
            choice = response.json()["choices"][0]
            content, refusal = (choice["message"].get(key) for key in ("content", "refusal"))
            if isinstance(content, list):
                content = "".join(part.get("text", "") for part in content)
            text = self._redacted(content or "").strip()
            # Gemini adds the filter's name: "content_filter: OTHER".
            ending = str(choice.get("finish_reason")).partition(":")[0].lower()
            fault = "refused" if refusal else _FAULTS.get(ending, "")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise WhytreeError(
                f"{self}: the answer is no chat completion ({self._complaint(response)}). "
                f"Check the address, which usually ends in /v1, {_RESUME}"
            ) from None
        if ending in ("error", "abort", "insufficient_system_resource") or choice.get("error"):
            raise WhytreeError(f"{self}: the model stopped with an error. Wait {_RESUME}")
        return Reply("" if fault == "refused" else text, fault or ("" if text else "empty"))

    def _explained(self, response: Any, prompt: Prompt) -> str:
        """The cause of a failure, and the way out."""
        status = response.status_code
        if status < 400:
            target = self.quoted(without_credentials(response.headers.get("location", "")))
            return f"it redirects to {target!r}. If you trust that address, give it instead."
        # Messages about a key quote parts of it, so they are not shown.
        if status == 401 or _BAD_KEY.search(response.text):
            if not self._is_own:
                return (
                    f"it wants a key ({status}), and OPENAI_API_KEY goes only to the server that "
                    "it was set for. If that is this one, put its address in OPENAI_BASE_URL."
                )
            cause = "the key was refused" if self._key else "it wants a key"
            return f"{cause} ({status}). Put a valid one in OPENAI_API_KEY."
        advice = f"Wait {_RESUME}" if status >= 500 else "Check the llm settings."
        advice += f" {self._image_advice}" if prompt.pictures else ""
        return f"the request failed ({self._complaint(response)}). {_ADVICE.get(status, advice)}"

    def _complaint(self, response: Any) -> str:
        message = re.search(r'"message":\s*"((?:[^"\\]|\\.)*)"', response.text)
        return f"{response.status_code}: {self.quoted(message[1] if message else response.text)}"

    def quoted(self, text: str) -> str:
        """The server's words on one short line, without any secret."""
        line = " ".join(self._redacted(text).split())
        return line if len(line) <= _LONGEST_QUOTE else f"{line[:_LONGEST_QUOTE]}..."

    def _redacted(self, text: str) -> str:
        parts = urlsplit(self._address)
        in_query = [value for _, value in parse_qsl(parts.query)]
        for secret in (self._key, unquote(parts.password or ""), *in_query):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "***")
        return text


def _drop_private_headers(request: Any) -> None:
    for name in [name for name in request.headers if not _PUBLIC_HEADER.fullmatch(name)]:
        del request.headers[name]


def _messages(prompt: Prompt) -> list[Any]:
    messages: list[Any] = [
        {"role": "assistant" if number % 2 else "user", "content": text}
        for number, text in enumerate(prompt.turns)
    ]
    if prompt.pictures:
        images = [
            {"type": "image_url", "image_url": {"url": _data_url(p)}} for p in prompt.pictures
        ]
        messages[-1]["content"] = [*images, {"type": "text", "text": prompt.turns[-1]}]
    return messages


def _data_url(picture: Picture) -> str:
    """The pixels alone, upright and shrunk: no file name, place or other metadata goes along."""
    image = prepare_image(picture.source, at_least=picture.size)
    image.thumbnail((picture.size, picture.size))
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=90)
    return f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}"
