"""Reads and writes documents in other processes, while the model stays in this one.

A parser that is slow on some file may hold Python's lock all the while. In a thread it would stop the whole server,
and could not be stopped itself.
"""

import contextlib
import multiprocessing
import queue
import signal
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from zoo.documents.formats import html
from zoo.documents.job import Job
from zoo.documents.parts import Passage
from zoo.documents.translators import Translates
from zoo.errors import ZooError, ZooWarning
from zoo.serving.leaving import check_client
from zoo.text.segment import Segment

Result = TypeVar("Result")
Languages = tuple[list[str], list[str]]
# It takes the name of the model's method, and then that method's arguments.
Translate = Callable[..., list[Any]]
_MOST_IDLE = 8
_SECONDS_BETWEEN_CHECKS = 0.1


def translated_html(model: Translates, texts: list[str], **languages: str) -> list[str]:
    """As `translate_document`, for several fragments that share their batches."""
    job = Job(model, "The HTML", languages)
    passages = [Passage(text, html.parts_of(text, job), f"text {number}") for number, text in enumerate(texts, start=1)]
    return [translation or text for translation, text in zip(job.fill_each(passages), texts, strict=True)]


class DocumentProcesses:
    """A process starts when none is free, and is kept for later documents."""

    def __init__(self) -> None:
        self._idle: queue.LifoQueue[_Process] = queue.LifoQueue(_MOST_IDLE)

    def run(self, work: Callable[..., Result], translate: Translate, languages: Languages) -> Result:
        """`work(model)`, with a model that has this `translate` and these `languages`. `work` is sent by pickle."""
        process = self._free_process()
        try:
            result = process.run(work, translate, languages)
        except BaseException:
            process.kill()
            raise
        try:
            self._idle.put_nowait(process)
        except queue.Full:
            process.kill()
        return result

    def _free_process(self) -> "_Process":
        try:
            return self._idle.get_nowait()
        except queue.Empty:
            return _Process()

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().kill()


class _Process:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would copy the frameworks' locks, but not their threads
        self._pipe, other_end = context.Pipe()
        self._process = context.Process(target=_serve, args=[other_end])
        self._process.start()
        other_end.close()

    def run(self, work: Callable[..., Result], translate: Translate, languages: Languages) -> Result:
        self._pipe.send((work, languages))
        while True:
            while not self._pipe.poll(_SECONDS_BETWEEN_CHECKS):
                check_client()
            match self._pipe.recv():
                case "translate", method, texts, options:
                    self._pipe.send(translate(method, texts, **options))
                case "error", error:
                    raise error
                case "result", result, messages:
                    for message in messages:
                        warnings.warn(message, ZooWarning, stacklevel=2)
                    return result

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


class _ServersModel:
    """The model, as the other process sees it."""

    def __init__(self, pipe: Connection, languages: Languages) -> None:
        self._pipe, self.languages = pipe, languages

    def translate(self, texts: list[str], **options: str) -> list[str]:
        self._pipe.send(("translate", "translate", texts, options))
        return self._pipe.recv()

    def translate_segments(self, segments: list[Segment], **options: str) -> list[tuple[str, str | None]]:
        self._pipe.send(("translate", "translate_segments", segments, options))
        return self._pipe.recv()


def _serve(pipe: Connection) -> None:
    # A terminal or systemd signals all of a server's processes, and the server still finishes its requests.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    with contextlib.suppress(EOFError, ConnectionError):  # the server has gone
        while True:
            work, languages = pipe.recv()
            try:
                with warnings.catch_warnings(record=True, action="always", category=ZooWarning) as caught:
                    result = work(_ServersModel(pipe, languages))
                pipe.send(("result", result, [str(one.message) for one in caught if one.category is ZooWarning]))
            except ZooError as error:
                pipe.send(("error", error))
