"""`torch.nn.Transformer` with fused Adam, and dropout only where the paper has it."""

from pathlib import Path

import numpy as np
import torch

from benchmarks import work
from benchmarks.turns import EpochClock
from zoo.backends.startup import keep_freed_memory
from zoo.training.corpus_on_disk import open_prepared

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def trainer(config, *, compile_loss=lambda function: function, bfloat16=False):
    """A function that makes one update. Padding is id 0."""
    width, layers = config.hidden_dim, config.num_layers
    core = torch.nn.Transformer(width, config.num_heads, layers, layers, config.intermediate_dim, batch_first=True)
    core.encoder.norm = core.decoder.norm = None
    for layer in (*core.encoder.layers, *core.decoder.layers):
        layer.dropout = torch.nn.Identity()
    for module in core.modules():
        if isinstance(module, torch.nn.MultiheadAttention):
            module.dropout = 0.0
    table = torch.nn.Embedding(config.vocabulary_size, width)
    torch.nn.init.normal_(table.weight, std=width**-0.5)
    modules = torch.nn.ModuleList([core, table]).to(DEVICE)
    optimizer = torch.optim.Adam(modules.parameters(), 1e-4, (0.9, 0.98), 1e-9, fused=True)
    angles = torch.arange(256)[:, None] / 10000 ** (torch.arange(0, width, 2) / width)
    positions = torch.stack([angles.sin(), angles.cos()], -1).flatten(1).to(DEVICE)

    def embed(ids):
        return torch.nn.functional.dropout(table(ids) * width**0.5 + positions[: ids.shape[1]], config.dropout)

    @compile_loss
    def loss_of(sources, targets, labels):
        padding = sources == 0
        hidden = core(
            embed(sources),
            embed(targets),
            tgt_mask=core.generate_square_subsequent_mask(targets.shape[1], DEVICE),
            tgt_is_causal=True,
            src_key_padding_mask=padding,
            memory_key_padding_mask=padding,
        )
        logits = hidden.flatten(0, 1) @ table.weight.T
        return torch.nn.functional.cross_entropy(logits, labels.flatten(), ignore_index=0, label_smoothing=0.1)

    def update(*batch):
        with torch.autocast(DEVICE, torch.bfloat16, enabled=bfloat16):
            loss = loss_of(*(torch.as_tensor(ids, device=DEVICE).long() for ids in batch))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return update


def step(shape, compiled=False):
    options = {"compile_loss": torch.compile} if compiled else {}
    update, batch = trainer(work.SHAPES[shape].architecture, **options), work.random_batch(shape)
    return work.timed_steps(lambda: update(*batch), shape)


def epoch(folder, compiled=False):
    """Pairs are sorted by length, cut into batches of so many padded tokens, and the batches shuffled."""
    keep_freed_memory("torch")  # as `train.py` does
    config, corpus = work.SHAPES["tiny"].architecture, open_prepared(Path(folder))
    source_lengths, target_lengths = corpus.sources.lengths, corpus.targets.lengths
    batches, longest = [[]], 0
    for row in np.lexsort([target_lengths, source_lengths]):
        length = max(source_lengths[row], target_lengths[row])
        if (len(batches[-1]) + 1) * (longest := max(longest, length)) > work.EPOCH_BATCH_TOKENS:
            batches, longest = [*batches, []], length
        batches[-1].append(row)

    options = {"compile_loss": torch.compile(dynamic=True)} if compiled else {}
    update, clock = trainer(config, **options), EpochClock(len(batches))
    for number in np.random.default_rng(0).permutation(len(batches)):
        clock.before_step()
        rows = np.array(batches[number])
        labels = corpus.targets.padded(rows, 0)[0]
        update(corpus.sources.padded(rows, 0)[0], np.pad(labels[:, :-1], ((0, 0), (1, 0)), constant_values=2), labels)
        clock.after_step(int(target_lengths[rows].sum()))
    return clock.result()
