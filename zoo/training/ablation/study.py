"""Trains each row as an ordinary run. All share one prepared corpus."""

import dataclasses
from pathlib import Path
from typing import Any

import keras

from zoo import storage
from zoo.backends.cluster import Cluster, count_workers
from zoo.errors import ConfigError, TrainingError
from zoo.messages import say
from zoo.training import corpora, folder
from zoo.training.ablation.report import Outcome, write_report
from zoo.training.ablation.rows import Row, describe
from zoo.training.options import RunOptions
from zoo.training.plan import Plan, resolve
from zoo.training.run import identity, train


def ablate(options: RunOptions, rows: list[Row], seeds: int, cluster: Cluster) -> list[Outcome]:
    """Trains what is not done yet, and writes the report anew after each row."""
    base = resolve(options)
    if base.recipe.task != "translation":
        raise ConfigError(f"Table 3 compares translators, and {base.preset} is {base.recipe.kind}.")
    if not (options.dev or base.dataset or (base.mix and any(corpus.dev for corpus in base.mix.corpus))):
        raise ConfigError("Table 3 holds dev scores, so it needs --dev.")
    if count_workers() > 1:
        raise ConfigError("`zoo ablate` runs in one process, not on workers. Give each machine its own --rows.")
    scaled = [row.scaled(base.architecture, base.recipe_for(batches=1)) for row in rows]
    # Resolved first, so that a row that cannot be built is refused before any trains.
    plans = [[_plan(base, changes, options.seed + offset) for offset in range(seeds)] for changes in scaled]

    outcomes: list[Outcome] = []
    with folder.locked(base.output_dir):
        data = corpora.find_corpora(base).fingerprints
        if ((first := plans[0][0]).output_dir / "run.json").exists():
            folder.claim(first.output_dir, identity(first) | data)  # refuses other settings before the corpus is lost
        folder.claim(base.output_dir, identity(base) | data)
        for number, (row, changes, runs) in enumerate(zip(rows, scaled, plans, strict=True), start=1):
            say(f"Row {number} of {len(rows)}: {row.group} {describe(changes)}", style="bold")
            outcomes.append(Outcome(row, changes, [_scores(plan, data, cluster) for plan in runs]))
            write_report(outcomes, base.output_dir)
    return outcomes


def _plan(base: Plan, changes: dict[str, Any], seed: int) -> Plan:
    """Rows that come to the same settings get the same folder, and so are trained once."""
    name = describe(changes).replace(", ", ",") or "base"
    overrides = {"average_last": 1} | base.options.overrides | changes  # Table 3 is without averaging
    run = base.options.replace(overrides=overrides, seed=seed, output_dir=str(base.output_dir / name / f"seed-{seed}"))
    return dataclasses.replace(resolve(run), corpus_dir=base.corpus_dir)


def _scores(plan: Plan, data: dict[str, Any], cluster: Cluster) -> dict[str, Any]:
    path = Path(plan.output_dir, "result.json")
    settings = identity(plan) | data | plan.recipe_for(batches=1).get_config()
    if not path.exists() or folder.changed_settings(storage.read_json(path, TrainingError)["settings"], settings):
        result: Any = train(plan, cluster)
        size = storage.read_json(result.preset / "metadata.json", TrainingError)["parameter_count"]
        storage.write_json(path, {"settings": settings, "scores": result.scores["dev"] | {"parameters": size}})
        keras.backend.clear_session()
    return storage.read_json(path, TrainingError)["scores"]
