"""Asking a language model. Every reply is saved by its prompt, so nothing is paid for twice."""

import base64
import io
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from whytree.concepts.llm.replies import Reply
from whytree.concepts.llm.server import Server
from whytree.concepts.saved import SavedAnswers, not_saved
from whytree.data.images import ImageSource, prepare_image
from whytree.errors import note
from whytree.settings import Settings


class Picture(NamedTuple):
    source: ImageSource
    digest: str


class Prompt(NamedTuple):
    turns: tuple[str, ...]
    """The user and the assistant by turns, beginning and ending with the user."""
    pictures: tuple[Picture, ...] = ()
    """They go before the last turn's text."""
    attempt: int = 0
    """Tells a question that is asked again from its first asking."""


class Chat:
    """One run's requests. `plan` says how much is still to send, and is told before the first."""

    def __init__(self, settings: Settings, plan: Callable[[], str], offline: bool = False) -> None:
        self.server, self.offline = Server(settings.llm), offline
        self.saved = SavedAnswers("llm", enabled=settings.encoder.cache)
        self._settings, self._plan, self._has_sent = settings.llm, plan, False
        self._asked: list[Prompt] = []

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
                note(f"Using the saved replies of {self.server}.")
            return reply
        if self.offline:
            raise not_saved("llm", self.server.address)
        if self._has_sent:
            time.sleep(self._settings.delay)
        else:
            note(f"Sending {self._plan()}, to {self.server}.")
            self._has_sent = True
        reply = tidy(self.server.reply_to(_messages(prompt, self._settings.image_size)))
        if is_usable(reply):
            self.saved.put(self._question(prompt), reply)
        return reply

    def forget(self) -> None:
        """Let the next run ask afresh all that this one has asked."""
        for prompt in self._asked:
            self.saved.forget(self._question(prompt))

    def _question(self, prompt: Prompt) -> dict[str, Any]:
        return {
            "server": self.server.address,
            "turns": prompt.turns,
            "pictures": [(one.digest, self._settings.image_size) for one in prompt.pictures],
            "attempt": prompt.attempt,
            **self._settings.model_dump(include={"model", "max_tokens", "temperature"}),
        }


def _messages(prompt: Prompt, image_size: int) -> list[Any]:
    messages: list[Any] = [
        {"role": "assistant" if number % 2 else "user", "content": text}
        for number, text in enumerate(prompt.turns)
    ]
    if images := [_image_part(picture.source, image_size) for picture in prompt.pictures]:
        messages[-1]["content"] = [*images, {"type": "text", "text": prompt.turns[-1]}]
    return messages


def _image_part(source: ImageSource, size: int) -> dict[str, Any]:
    """The pixels alone, upright and shrunk: no file name, place or other metadata goes along."""
    image = prepare_image(source, at_least=size)
    image.thumbnail((size, size))
    image.save(stream := io.BytesIO(), "JPEG", quality=90)
    url = f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}
