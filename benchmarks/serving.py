"""`zoo serve` under load: `python -m benchmarks.serving [its flags]`. The clients share the server's machine."""

import concurrent.futures
import json
import re
import statistics
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

from benchmarks.work import DATA

CLIENTS, REQUESTS = 16, 10_000


def translate(text):
    body = json.dumps({"q": text, "source": "en", "target": "de"}).encode()
    with urllib.request.urlopen(urllib.request.Request(f"{url}/translate", body)) as response:
        return json.load(response)["translatedText"]


def timed(clients, texts):
    """The answers, and how many came a second."""
    start = time.perf_counter()
    with concurrent.futures.ThreadPoolExecutor(clients) as pool:
        return list(pool.map(translate, texts)), len(texts) / (time.perf_counter() - start)


def megabytes():
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]) // 1000


lines = [line.split("\t")[0] for line in (DATA / "tatoeba/en-de.dev.tsv").read_text("utf-8").splitlines()]
command = [sys.executable, "-m", "zoo", "serve", "--port=0", *(sys.argv[1:] or ["--preset=transformer_tiny_ende"])]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
    try:
        url = server.stdout.readline().strip()
        alone, together = timed(1, lines[:200])[0], timed(CLIENTS, lines[:200])[0]  # this also compiles
        print(f"the same answer on {sum(map(str.__eq__, alone, together))} of {len(alone)}")
        # The machine's speed drifts, so the two take turns.
        turns = [(timed(1, lines[:96])[1], timed(CLIENTS, lines[:96] * 3)[1]) for _ in range(5)]
        one, many = map(statistics.median, zip(*turns, strict=True))
        print(f"sentences a second: 1 client {one:.0f}; {CLIENTS} clients {many:.0f} ({many / one:.1f}×)")

        with concurrent.futures.ThreadPoolExecutor(1) as background:
            document, waits = background.submit(timed, 1, [" ".join(lines[:600])]), []
            while not document.done():
                waits.append(1000 / timed(1, [lines[len(waits)]])[1])
        print(
            f"beside a text of 600 sentences, which took {1 / document.result()[1]:.1f} s, one sentence "
            f"took {statistics.median(waits):.0f} ms, and at most {max(waits):.0f}; alone, {1000 / one:.0f} ms"
        )

        for part in range(5):
            print(f"after {part * REQUESTS // 5:,} more requests: {megabytes()} MB")
            timed(CLIENTS, [lines[(part + 7 * number) % len(lines)] for number in range(REQUESTS // 5)])
        print(f"after {REQUESTS:,} more requests: {megabytes()} MB")
    finally:
        server.terminate()
