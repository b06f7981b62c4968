"""What a run would do, without building the model. Only a mix's data is read, to count it."""

from typing import Any

from zoo.backends.cluster import Cluster
from zoo.corpora.corpus import corpus_files
from zoo.corpora.mix import Mix
from zoo.fitting.micro_batches import memory_per_device
from zoo.training import cost
from zoo.training.corpora import parts_of
from zoo.training.plan import Plan
from zoo.training.precision_advice import bfloat16_advice

_SENTENCE_TOKENS = 32
_SHOWN = ("finetune", "warm_start", "freeze", "seed", "precision", "jit_compile", "batching", "micro_batch_tokens")


def describe(plan: Plan, cluster: Cluster) -> dict[str, Any]:
    options, architecture, tokens = plan.options, plan.architecture, plan.batch_tokens
    for corpus in filter(None, [*options.train, options.dev, options.general]):
        corpus_files(corpus)
    cluster.warn_without_gpu()
    at_once = min(options.micro_batch_tokens or tokens, -(-tokens // cluster.replicas))
    width = plan.recipe.max_length if options.batching == "packed" else _SENTENCE_TOKENS
    memory = memory_per_device(architecture, at_once, half_precision=options.precision != "float32", width=width)
    side = tokens / 2 if architecture.stacks == "decoder" else tokens  # there a batch's tokens count both sides
    flops = cost.training_flops(architecture, side / _SENTENCE_TOKENS, side, side)
    # Fine-tuning runs for epochs, whose length only the data can tell.
    known_length = not options.finetune or "steps" in options.overrides
    recipe = plan.recipe_for(batches=1) if known_length else plan.recipe
    return {
        "preset": plan.preset,
        "data": plan.dataset or options.corpora or " ".join(options.train),
        **(_shares(plan.mix) if plan.mix else {}),
        "output_dir": str(plan.output_dir),
        "devices": cluster.description,
        **{key: getattr(options, key) for key in _SHOWN},
        **architecture.get_config(),
        **recipe.get_config(),
        "steps": recipe.steps if known_length else f"{recipe.finetune_epochs} epochs",
        "batch_tokens": tokens,
        "parameters": f"{architecture.parameters:,}",
        "memory per device": f"about {memory / 1e9:.1f} GB, with {at_once:,} tokens at once",
        "bfloat16": bfloat16_advice(architecture, at_once),
        "FLOPs per step": f"about {flops:.1e}",
        "FLOPs in all": f"about {flops * recipe.steps:.1e}" if known_length else "depends on the corpus's size",
    }


def _shares(mix: Mix) -> dict[str, str]:
    sizes = [sum(1 for _ in part.pairs(quiet=False)) for part in parts_of(mix)]
    rows = {}
    for direction, size, share in zip(mix.directions, sizes, mix.shares(sizes), strict=True):
        names = ", ".join(path.name for files in direction.corpus.files for path in files)
        rows[f"share of {direction.name}"] = f"{share:.1%}, from {size:,} pairs of {names}"
    return rows
