"""The progress bar, or where standard error is no terminal, a line now and then."""

import datetime
import time
from typing import Any, Self

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from zoo.messages import console, say

_SECONDS_BETWEEN_LINES = 30


class ProgressBar:
    def __init__(self, start: int, total: int) -> None:
        self._start, self._total = start, total
        columns = (BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}"))
        self._bar = Progress(*columns, console=console, disable=not console.is_terminal, redirect_stdout=False)
        self._task = self._bar.add_task("compiling", total=total, completed=start)
        self._next_line = 0.0

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: Any) -> None:
        if console.is_terminal:
            self._bar.stop()

    def update(self, step: int, loss: float, tokens_per_second: float, seconds_left: float) -> None:
        left = datetime.timedelta(seconds=round(max(0, seconds_left)))
        text = f"loss {loss:.3f}"
        if step > self._start + 1:  # the first step's time is mostly compiling
            text += f"  {tokens_per_second:,.0f} tokens/s  {left} left"
        self._bar.update(self._task, completed=step, description=text)
        if not console.is_terminal and (time.monotonic() >= self._next_line or step == self._total):
            say(f"step {step:,}/{self._total:,}  {text}")
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
