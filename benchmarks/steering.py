"""The figures of docs/steering.md: `python -m benchmarks.steering [--preset=NAME] [--engine=ctranslate2] PART ...`."""

import argparse
import collections
import json
import re
import time
import warnings
from xml.etree import ElementTree

import numpy as np
import sacrebleu
import scipy.stats

import zoo
from benchmarks.work import DATA


def records(name):
    return [json.loads(line) for line in (DATA / name).read_text("utf-8").splitlines()]


def news(count=None):
    return [(DATA / f"wmt/newstest2013.{side}").read_text("utf-8").splitlines()[:count] for side in ("en", "de")]


def scores(texts, references):
    bleu, chrf = (metric(texts, [references]).score for metric in (sacrebleu.corpus_bleu, sacrebleu.corpus_chrf))
    return f"BLEU {bleu:.2f}, chrF {chrf:.2f}"


def best_times(calls, rounds=2):
    """By turns, after one round to warm up."""
    times = collections.defaultdict(list)
    for _ in range(rounds + 1):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            times[name].append(time.perf_counter() - start)
    first = min(next(iter(times.values()))[1:])
    return "; ".join(f"{name} {min(own[1:]):.2f} s ({min(own[1:]) / first:.2f}×)" for name, own in times.items())


def with_own_terms(rows):
    """One term has different translations on different lines, so the lines go in groups that agree."""
    groups = []
    for row in rows:
        for glossary, members in groups:
            terms = glossary | row["terms"]
            if all(terms[key] == value for key, value in glossary.items()) and all(
                key in one["terms"] or key.lower() not in one["en"].lower() for one in [*members, row] for key in terms
            ):
                glossary.update(row["terms"])
                members.append(row)
                break
        else:
            groups.append((dict(row["terms"]), [row]))
    return groups


def terms(model):
    rows = records("terms/iate.jsonl")
    groups = with_own_terms(rows)
    rows = [row for _, members in groups for row in members]
    plain = model.translate([row["en"] for row in rows])
    steered = [text for own, members in groups for text in model.translate([r["en"] for r in members], glossary=own)]
    for name, texts in (("without", plain), ("with", steered)):
        pairs = [(term, text) for row, text in zip(rows, texts, strict=True) for term in row["terms"].values()]
        used = np.mean([term in text for term, text in pairs])
        alone = np.mean([bool(re.search(rf"(?<!\w){re.escape(term)}(?!\w)", text)) for term, text in pairs])
        quality = scores(texts, [row["de"] for row in rows])
        print(f"{name} terms: {used:.1%} of {len(pairs)} appear, {alone:.1%} with no ending; {quality}")


def terms_speed(model):
    rows = records("terms/iate.jsonl")[::4]
    groups = [(own, [row["en"] for row in members]) for own, members in with_own_terms(rows)]
    calls = {
        "without": lambda: [model.translate(lines) for _, lines in groups],
        "with": lambda: [model.translate(lines, glossary=own) for own, lines in groups],
    }
    print(f"every fourth line, in {len(groups)} groups:", best_times(calls, rounds=1))
    glossary, lines = groups[0]
    sizes = {
        size: {f"term{n} word": f"Wort{n}" for n in range(size - len(glossary))} | glossary for size in (50, 50_000)
    }
    calls = {
        f"{size:,} entries": lambda own=own: [model.translate(line, glossary=own) for line in lines[:5]]
        for size, own in sizes.items()
    }
    print("5 sentences, one a call:", best_times(calls, rounds=1))


def alignment(model):
    rows = records("alignments/dev.jsonl")
    found = model.align([row["en"] for row in rows], [row["de"] for row in rows])
    right = total = 0
    for row, links in zip(rows, map(set, found), strict=True):
        sure = set(map(tuple, row["sure"]))
        right += len(links & sure) + len(links & (sure | set(map(tuple, row["possible"]))))
        total += len(links) + len(sure)
    print(f"alignment error rate {1 - right / total:.1%}")


def tags(model):
    rows, chrfs, whole = records("tags/dev.jsonl"), [], 0
    texts = model.translate([row["en"] for row in rows])
    for row, text in zip(rows, texts, strict=True):
        source, ours, reference = (ElementTree.fromstring(f"<r>{side}</r>") for side in (row["en"], text, row["de"]))
        whole += sorted(node.tag for node in source.iter()) == sorted(node.tag for node in ours.iter())
        for node in (node for node in ours.findall(".//*") if not len(node)):
            contents = ["".join(own.itertext()) for own in reference.iter(node.tag)]
            chrfs.append(max((sacrebleu.sentence_chrf(node.text or "", [own]).score for own in contents), default=0))
    print(f"{whole} of {len(rows)} well formed, with the source's tags; chrF of {len(chrfs)} tags {np.mean(chrfs):.1f}")


def prose(model):
    """What the handling of codes costs where there are none to speak of."""
    lines, references = news()
    print("search:", scores(model.best_translations(lines), references), flush=True)
    print("translate:", scores(model.translate(lines), references))


def prefix(model):
    lines = news(200)[0]
    own = model.best_translations(lines, beam_size=1)
    for name, prefixes in {
        "3 words": [" ".join(t.split()[:3]) for t in own],
        "12 letters": [t[:12] for t in own],
    }.items():
        again = [found[0].text for found in model.search(lines, beam_size=1, prefix=prefixes)]
        print(f"its own first {name}: the same text on {sum(map(str.__eq__, own, again))} of {len(lines)} lines")


def confidence(model):
    lines, references = news(1000)
    found = [own[0] for own in model.alternatives(lines)]
    chrfs = np.array([sacrebleu.sentence_chrf(a.text, [b]).score for a, b in zip(found, references, strict=True)])
    confidences = [one.confidence for one in found]
    least = chrfs[np.argsort(confidences)[: len(lines) // 10]]
    correlation = scipy.stats.spearmanr(confidences, chrfs).statistic
    print(
        f"Spearman {correlation:.2f}; mean chrF {chrfs.mean():.1f}, and {least.mean():.1f} in the least trusted tenth"
    )


def mbr(model):
    lines, references = news(200)
    for name, options in {"beam 4": {"beam_size": 4}, "mbr=16": {"mbr": 16}}.items():
        start = time.perf_counter()
        texts = model.best_translations(lines, **options)
        print(f"{name}: {scores(texts, references)}, {time.perf_counter() - start:.0f} s")


def sampling_speed(model):
    lines = news(64)[0]
    print(
        best_times(
            {
                "greedy": lambda: model.search(lines, beam_size=1),
                "sampling": lambda: model.sample(lines, seed=0),
                "top_k=10": lambda: model.sample(lines, top_k=10, seed=0),
                "top_p=0.9": lambda: model.sample(lines, temperature=0.8, top_p=0.9, seed=0),
                "epsilon=0.02": lambda: model.sample(lines, epsilon=0.02, seed=0),
            }
        )
    )


PARTS = {
    part.__name__: part
    for part in (terms, terms_speed, alignment, tags, prose, prefix, confidence, mbr, sampling_speed)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="t5_small_ende")
    parser.add_argument("--engine", default="keras")
    parser.add_argument("parts", nargs="+", choices=PARTS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", zoo.errors.ZooWarning)
    translator = zoo.from_preset(arguments.preset, engine=arguments.engine)
    for name in arguments.parts:
        PARTS[name](translator)
