"""Asking the server: saved replies first, and a clear line for each way that it can fail."""

import os
import time
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from whytree.concepts.llm.pictures import Picture, data_url
from whytree.concepts.saved import SavedAnswers, not_saved
from whytree.errors import WhytreeError, missing_extra
from whytree.settings import Settings
from whytree.settings.sources import is_web_address, without_credentials

if TYPE_CHECKING:
    import openai

_NO_CREDIT = "insufficient_quota"
_FAULTS = {"length": "cut off", "content_filter": "refused"}
_SHORTEST_SECRET = 6  # Local servers take any key, and hiding one such as "x" would garble text.
_LONGEST_QUOTE = 200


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

    def __init__(self, settings: Settings, *, offline: bool = False) -> None:
        self._settings = llm = settings.llm
        self._address = llm.base_url or os.environ.get("OPENAI_BASE_URL", "").strip()
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._offline = offline
        self._limit_name = "max_tokens"
        self._has_sent = False
        self.server = without_credentials(self._address)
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

    def recall(self, prompt: Prompt) -> Reply | None:
        """The saved reply, if there is one."""
        match self.saved.get(self._question(prompt)):
            case [str(text), str(fault)]:
                return Reply(text, fault)
        if self._offline:
            raise not_saved("llm", self.server)
        return None

    def ask(self, prompt: Prompt) -> Reply:
        """The saved reply, or a new one, which is saved at once."""
        if (reply := self.recall(prompt)) is None:
            time.sleep(self._settings.delay if self._has_sent else 0)
            self._has_sent = True
            reply = self._send(prompt)
            self.saved.put(self._question(prompt), reply)
        return reply

    def forget(self, prompt: Prompt) -> None:
        """Let the next run ask this afresh."""
        self.saved.forget(self._question(prompt))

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
        hooks = {"response": [_stop_without_credit]}
        return openai.OpenAI(
            base_url=self.server,
            default_query=dict(parse_qsl(parts.query)),
            api_key=self._key or "none",  # The client insists on one; local servers do not.
            timeout=self._settings.timeout,
            max_retries=self._settings.retries,
            http_client=openai.DefaultHttpxClient(auth=login, event_hooks=hooks),
        )

    def _send(self, prompt: Prompt) -> Reply:
        client = self._client
        import openai

        options = {
            "temperature": self._settings.temperature,
            self._limit_name: self._settings.max_tokens,
        }
        try:
            response = client.chat.completions.with_raw_response.create(
                model=self.model,
                messages=_messages(prompt),
                extra_body={name: value for name, value in options.items() if value is not None},
            )
        except openai.APIError as error:
            if (error.code, error.param) == ("unsupported_parameter", self._limit_name) and (
                self._limit_name == "max_tokens"
            ):
                self._limit_name = "max_completion_tokens"  # as reasoning models call it
                return self._send(prompt)
            raise WhytreeError(f"{self}: {self._explained(error, prompt)}") from None
        return self._reply_in(response.http_response)

    def _reply_in(self, response: Any) -> Reply:
        try:
            choice = response.json()["choices"][0]
            content, refusal = (choice["message"].get(key) for key in ("content", "refusal"))
            if isinstance(content, list):
                content = "".join(part.get("text", "") for part in content)
            text = self._redacted(content or "").strip()
            fault = "refused" if refusal else _FAULTS.get(choice.get("finish_reason"), "")
        except (ValueError, LookupError, TypeError, AttributeError):
            raise WhytreeError(
                f"{self}: the answer is no chat completion ({self._quoted(response.text)}). "
                "Check the address, which usually ends in /v1."
            ) from None
        return Reply("" if fault == "refused" else text, fault or ("" if text else "empty"))

    def _explained(self, error: "openai.APIError", prompt: Prompt) -> str:
        import openai

        resume = "and run again; replies so far are saved."
        if isinstance(error, openai.APITimeoutError):
            return f"no reply in {self._settings.timeout:g} seconds. Raise llm.timeout {resume}"
        if not isinstance(error, openai.APIStatusError):
            return f"cannot connect. Check that the server is running there, {resume}"
        status = error.status_code
        body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        said = f"({status}: {self._quoted(str(body or 'no reason given'))})"
        if status in (401, 403):  # Such messages quote parts of the key, so they are not shown.
            cause = "the key was refused" if self._key else "it wants a key"
            return f"{cause} ({status}). Put a valid one in OPENAI_API_KEY."
        if status == 402 or _NO_CREDIT in (error.code, error.type):
            return f"the account's quota is used up. Add credit {resume}"
        if status == 429:
            return f"the rate limit still holds {said}. Wait, or set llm.delay, {resume}"
        if status == 404:
            return f"not found {said}. Check llm.model, and the address, which usually ends in /v1."
        advice = "Wait " + resume if status >= 500 else "Check the llm settings."
        if prompt.pictures:
            advice += " For a model that reads no images, --set llm.vision=false."
        return f"the request failed {said}. {advice}"

    def _quoted(self, text: str) -> str:
        line = " ".join(self._redacted(text).split())
        return line if len(line) <= _LONGEST_QUOTE else f"{line[:_LONGEST_QUOTE]}..."

    def _redacted(self, text: str) -> str:
        parts = urlsplit(self._address)
        in_query = [value for _, value in parse_qsl(parts.query)]
        for secret in (self._key, unquote(parts.password or ""), *in_query):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "***")
        return text


def _messages(prompt: Prompt) -> list[Any]:
    messages: list[Any] = [
        {"role": "assistant" if number % 2 else "user", "content": text}
        for number, text in enumerate(prompt.turns)
    ]
    if prompt.pictures:
        images = [{"type": "image_url", "image_url": {"url": data_url(p)}} for p in prompt.pictures]
        messages[-1]["content"] = [*images, {"type": "text", "text": prompt.turns[-1]}]
    return messages


def _stop_without_credit(response: Any) -> None:
    """The client retries every 429 unless this header says not to, but waiting brings no credit."""
    if response.status_code == 429 and _NO_CREDIT.encode() in response.read():
        response.headers["x-should-retry"] = "false"
