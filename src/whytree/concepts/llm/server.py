"""An OpenAI-compatible server: which secrets it gets, and a clear line for each way it can fail."""

import os
import re
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, unquote, urlsplit

from whytree.concepts.llm.replies import Reply
from whytree.errors import WhytreeError, missing_extra, warn
from whytree.settings.sources import LlmSettings, is_web_address, without_credentials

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
_IMAGE_ADVICE = "A model that reads no images needs --set llm.vision=false, and cannot give marks."
_FAULTS = {
    **dict.fromkeys(("length", "model_length", "max_tokens"), "cut off"),
    **dict.fromkeys(("content_filter", "refusal", "safety"), "refused"),
}
_SHORTEST_SECRET = 6  # Local servers take any key, and hiding one such as "x" would garble text.
_LONGEST_QUOTE = 200


class Server:
    """One model on one server. Nothing is sent, or imported, before the first request."""

    def __init__(self, settings: LlmSettings) -> None:
        own = os.environ.get("OPENAI_BASE_URL", "").strip()
        self.address = without_credentials(settings.base_url or own)
        if not is_web_address(self.address):
            cause = f"{self.address!r} is no web address" if self.address else "none is set"
            raise WhytreeError(
                f"`llm` needs a server, and {cause}. Set llm.base_url or OPENAI_BASE_URL, to "
                "http://localhost:11434/v1 for Ollama or https://api.openai.com/v1 for OpenAI."
            )
        if not settings.model:
            raise WhytreeError(f"`llm` needs a model of {self.address}: add --set llm.model=NAME.")
        self._settings, self._model, self._limit_name = settings, settings.model, "max_tokens"
        # A config or a model may name any server. The path counts, as gateways share a host.
        self._is_own = self.address == without_credentials(own or _OPENAI)
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        url = urlsplit(own if self._is_own else "")
        self._user, self._password = unquote(url.username or ""), unquote(url.password or "")
        self._query = dict(parse_qsl(url.query))

    def __str__(self) -> str:
        return f"{self._model} at {self.address}"

    def reply_to(self, messages: list[Any]) -> Reply:
        """The client waits out faults that may pass."""
        response = self._post(messages)
        if response.is_success:
            return self._reply_in(response)
        if self._limit_name == "max_tokens" and "max_completion_tokens" in response.text:
            self._limit_name = "max_completion_tokens"  # as reasoning models call it
            return self.reply_to(messages)
        if response.status_code in (400, 403) and _FILTERED.search(response.text):
            cause = self._complaint(response)
            warn(f"{self} filtered out a request ({cause}). Such requests are skipped.")
            return Reply("", "refused")
        has_images = not isinstance(messages[-1]["content"], str)
        raise WhytreeError(f"{self}: {self._explained(response, has_images)}")

    def quoted(self, text: str) -> str:
        """The server's words on one short line, without any secret."""
        line = " ".join(self._redacted(text).split())
        return line if len(line) <= _LONGEST_QUOTE else f"{line[:_LONGEST_QUOTE]}..."

    @cached_property
    def _client(self) -> "openai.OpenAI":
        try:
            import openai
        except ImportError:
            raise missing_extra("A language model", "llm") from None
        if not (self._key.isascii() and self._key.isprintable()):
            raise WhytreeError("OPENAI_API_KEY holds a sign that no key has. Paste it again.")
        return openai.OpenAI(
            base_url=self.address,
            default_query=self._query,
            api_key=self._key or "none",  # The client insists on one; local servers do not.
            timeout=self._settings.timeout,
            max_retries=self._settings.retries,
            http_client=openai.DefaultHttpxClient(
                auth=(self._user, self._password) if self._user else None,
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
                model=self._model,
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
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise WhytreeError(
                f"{self}: the answer is no chat completion ({self._complaint(response)}). "
                f"Check the address, which usually ends in /v1, {_RESUME}"
            ) from None
        if ending in ("error", "abort", "insufficient_system_resource") or choice.get("error"):
            raise WhytreeError(f"{self}: the model stopped with an error. Wait {_RESUME}")
        fault = "refused" if refusal else _FAULTS.get(ending, "" if text else "empty")
        return Reply("" if fault == "refused" else text, fault)

    def _explained(self, response: Any, has_images: bool) -> str:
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
        advice += f" {_IMAGE_ADVICE}" if has_images else ""
        return f"the request failed ({self._complaint(response)}). {_ADVICE.get(status, advice)}"

    def _complaint(self, response: Any) -> str:
        message = re.search(r'"message":\s*"((?:[^"\\]|\\.)*)"', response.text)
        return f"{response.status_code}: {self.quoted(message[1] if message else response.text)}"

    def _redacted(self, text: str) -> str:
        for secret in (self._key, self._password, *self._query.values()):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "***")
        return text


def _drop_private_headers(request: Any) -> None:
    for name in [name for name in request.headers if not _PUBLIC_HEADER.fullmatch(name)]:
        del request.headers[name]
