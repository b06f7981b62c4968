import numpy as np
import pytest

from tests.support import reference
from tests.support.models import array, backbone
from zoo.errors import ConfigError

# For each row, the lengths of its sources and of its targets.
ROWS = [([4, 1, 6], [3, 5, 2]), ([7, 2], [2, 6])]


def packed(rows, width, random):
    """Ids, a mask, segments and positions. Padding holds random ids, and passes for part of the first sentence."""
    segments, positions = np.zeros((2, len(rows), width), "int32")
    for row, lengths in enumerate(rows):
        segments[row, : sum(lengths)] = np.repeat(range(len(lengths)), lengths)
        positions[row, : sum(lengths)] = np.concatenate([range(length) for length in lengths])
    mask = np.arange(width) < np.array([[sum(lengths)] for lengths in rows])
    return random.integers(0, 30, segments.shape, "int32"), mask, segments, positions


@pytest.mark.parametrize("variant", reference.VARIANTS)
def test_each_pair_of_a_packed_row_gets_the_logits_that_it_would_alone(variant):
    model, random = backbone(**reference.VARIANTS[variant]), np.random.default_rng(0)
    sources, source_mask, source_segments, source_positions = packed([row[0] for row in ROWS], 12, random)
    targets, target_mask, segments, positions = packed([row[1] for row in ROWS], 10, random)
    memory = model.encode(sources, source_mask, segments=source_segments, positions=source_positions)
    hidden = model.decode(
        targets,
        target_mask,
        memory,
        source_mask,
        segments=segments,
        memory_segments=source_segments,
        positions=positions,
    )
    logits = array(model.logits(hidden))
    for row, (lengths, _) in enumerate(ROWS):
        for number in range(len(lengths)):
            in_source = source_mask[row] & (source_segments[row] == number)
            in_target = target_mask[row] & (segments[row] == number)
            expected = reference.logits(model, sources[row, in_source], targets[row, in_target])
            np.testing.assert_allclose(logits[row, in_target], expected, atol=2e-5)


@pytest.mark.any_backend
def test_segments_for_one_side_alone_are_refused():
    model, ids = backbone(), np.ones((1, 2), "int32")
    with pytest.raises(ConfigError, match="both segments and memory_segments"):
        model.decode(ids, ids > 0, model.encode(ids, ids > 0), ids > 0, segments=ids)
