"""One file from the web. A broken transfer goes on where it stopped, in this process or a later one."""

import time
from pathlib import Path

import requests
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn, TransferSpeedColumn

import zoo
from zoo.errors import DownloadError
from zoo.messages import console

_TRIES = 4
_TIMEOUT_SECONDS = 60
_BLOCK = 1 << 16


def transfer(url: str, partial: Path) -> None:
    """Makes `partial` whole. A try that adds to it does not count as failed."""
    partial.parent.mkdir(parents=True, exist_ok=True)
    partial.touch()
    failures, most = 0, partial.stat().st_size
    while True:
        try:
            _continue(url, partial)
            return
        except requests.RequestException as error:
            failures = 1 if partial.stat().st_size > most else failures + 1
            most = max(most, partial.stat().st_size)
            if failures == _TRIES:
                kept = f" The first {most:,} bytes are kept for the next try." if most else ""
                raise DownloadError(f"{url} could not be downloaded in {_TRIES} tries: {error}.{kept}") from None
            time.sleep(failures)


def _continue(url: str, partial: Path) -> None:
    have = partial.stat().st_size
    headers = {"User-Agent": f"transformer-zoo/{zoo.__version__}", "Accept-Encoding": "identity"}
    if have:
        headers["Range"] = f"bytes={have}-"
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        if response.status_code == requests.codes.range_not_satisfiable:  # nothing is left to send
            return
        response.raise_for_status()
        if response.status_code != requests.codes.partial_content:
            have = 0  # the server cannot resume
        length = response.headers.get("Content-Length")
        columns = (BarColumn(), DownloadColumn(), TransferSpeedColumn(), TimeRemainingColumn())
        progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
        with progress, partial.open("ab" if have else "wb") as file:
            task = progress.add_task("", completed=have, total=have + int(length) if length else None)
            for block in response.iter_content(_BLOCK):
                file.write(block)
                progress.advance(task, len(block))
