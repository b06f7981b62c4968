"""Transcribes clips whole, and long recordings window by window."""

import collections
import copy
import itertools
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from rich import progress

from zoo.decoding.engine import Finished
from zoo.decoding.line_search import LineSearch
from zoo.decoding.timestamps import TICK, TimedStep, stretches_of
from zoo.errors import ZooWarning
from zoo.messages import console
from zoo.speech.log_mel import RATE
from zoo.speech.pauses import Window, at_pauses, sounding, windows_of
from zoo.speech.recording import Recording
from zoo.speech.subtitles import Cue

_WINDOWS_AT_ONCE = 8
# Radford et al.'s rule: text this unlikely, for each token, is dropped if the model thinks that there is no speech.
_UNLIKELY, _NO_SPEECH = -1.0, 0.6
# Seconds. The model's times are no more exact than this.
_SLACK = 0.5
_SHORTEST_HALVED = 2.0  # seconds


def texts_of_clips(search: LineSearch, clips: Sequence[Recording]) -> list[str]:
    """Each lasts 30 seconds at most."""
    texts = [""] * len(clips)
    rows = [row for row, clip in enumerate(clips) if len(sounding(clip.samples()))]
    for row, (best, *_) in zip(rows, search.search([clips[row] for row in rows]), strict=True):
        if _is_speech(search, clips[row], best):
            texts[row] = search.preprocessor.text_of(best.ids, clips[row])
            if best.ids[-1] not in search.preprocessor.end_token_ids:  # it went round in circles, or had no room
                texts[row] = " ".join(cue.text for cue in cues_of(search, clips[row]))
    return texts


def _is_speech(search: LineSearch, clip: Recording, found: Finished) -> bool:
    if found.log_prob / len(found.ids) > _UNLIKELY:
        return True
    preprocessor = search.preprocessor
    ((log_prob,),) = search.engine.log_probs(preprocessor.encode_sources([clip]), [[preprocessor.no_speech_id]])
    return bool(np.exp(log_prob) < _NO_SPEECH)


def cues_of(search: LineSearch, recording: Recording) -> Iterator[Cue]:
    """In order, as they are ready. A bar shows the progress on a terminal."""
    engine: Any = copy.copy(search.engine)
    engine.preprocessor = search.preprocessor.with_framing()
    engine.preprocessor.with_times = True
    search = LineSearch(engine, engine.preprocessor, search.recipe)
    windows = windows_of(recording.blocks())
    columns = progress.TextColumn("{task.description}", markup=False), *progress.Progress.get_default_columns()[1:]
    options: dict[str, Any] = {"transient": True, "redirect_stdout": False, "disable": not console.is_interactive}
    with progress.Progress(*columns, console=console, **options) as bar:
        task = bar.add_task(recording.name, total=recording.seconds)
        while batch := list(itertools.islice(windows, _WINDOWS_AT_ONCE)):
            cues = sorted(_cues_in(search, batch, recording.name))
            bar.update(task, completed=batch[-1].start + batch[-1].seconds)
            bar.live.stop()  # the cues may be printed where it stands
            yield from cues
            bar.start()


def _cues_in(search: LineSearch, windows: list[Window], name: str) -> Iterator[Cue]:
    """The model may stop before a window's end. What it left goes round again."""
    found = _in_one_language(search, windows)
    while windows:
        left = []
        for window, best in zip(windows, found, strict=True):
            if _is_speech(search, _as_clip(window), best):
                cues, rests = _read_off(search.preprocessor, window, best.ids, name)
                yield from cues
                left += rests
        windows, found = left, _timed_search(search, left)


def _in_one_language(search: LineSearch, windows: list[Window]) -> list[Finished]:
    """A short window alone often gets the wrong language. So the first windows choose one for the whole recording."""
    found, preprocessor = _timed_search(search, windows), search.preprocessor
    codes = {token: code for code, token in preprocessor.language_ids().items()}
    if preprocessor.framing.source_language or not codes:
        return found
    votes = collections.Counter[int]()
    for best in found:
        votes[best.ids[0]] += len(best.ids)
    ((language, _),) = votes.most_common(1)
    preprocessor.framing = preprocessor.framing.replace(source_language=codes[language])
    again = iter(_timed_search(search, [w for w, best in zip(windows, found, strict=True) if best.ids[0] != language]))
    return [best if best.ids[0] == language else next(again) for best in found]


def _as_clip(window: Window) -> Recording:
    return Recording((window.samples, RATE))


def _timed_search(search: LineSearch, windows: list[Window]) -> list[Finished]:
    preprocessor, engine = search.preprocessor, search.engine
    given, end_id = len(preprocessor.start_ids(target=True)), preprocessor.tokenizer.end_token_id
    last_ticks = np.array([round(window.seconds / TICK) for window in windows])

    def timed(step: Any, rows: np.ndarray) -> TimedStep:
        return TimedStep(step, given, preprocessor.first_time_id, end_id, last_ticks[rows])

    requests = search.requests(list(map(_as_clip, windows)))
    return [best for (best,) in engine.search_with(requests, search.recipe, 1, timed)]  # type: ignore[attr-defined]


def _read_off(preprocessor: Any, window: Window, ids: list[int], name: str) -> tuple[list[Cue], list[Window]]:
    """The window's cues, and its parts with sound that they do not cover."""
    sounds = sounding(window.samples)
    stretches = stretches_of(ids[len(preprocessor.start_ids(target=True)) :], preprocessor.first_time_id)
    if stretches and stretches[-1].end is None:
        unfinished = stretches.pop()
        is_cut_off = ids[-1] not in preprocessor.end_token_ids  # as when it goes round in circles
        if not stretches and is_cut_off and window.seconds > _SHORTEST_HALVED:
            return [], window.halves()
        if not stretches and is_cut_off:
            message = f"The speech at {window.start:.0f} seconds of {name} could not be made out, and is left out."
            warnings.warn(message, ZooWarning, stacklevel=2)
        elif not stretches:
            stretches = [unfinished]

    cues, covered = [], 0.0
    for start, end, text_ids in stretches:
        covered = end or window.seconds
        if (times := at_pauses(sounds, start, covered)) and (text := preprocessor.text_of(text_ids, None)):
            cues.append(Cue(round(window.start + times[0], 2), round(window.start + times[1], 2), text))
            covered = times[1]
    covered = max(covered, _SLACK)  # so that each round gets further
    has_more = bool(stretches) and np.count_nonzero(sounds > covered) * TICK > _SLACK / 2
    return cues, [window.between(covered, window.seconds)] if has_more else []
