"""Good weights are not overwritten with bad ones, and bad ones do not load."""

import shutil

import numpy as np
import pytest

import zoo
from tests.support.models import flat_weights, perturb, translator
from zoo.errors import PresetError


def test_weights_that_are_not_finite_are_never_saved(tmp_path):
    model = translator()
    model.save_to_preset(tmp_path / "preset")
    good = flat_weights(model)
    model.weights[3].assign(np.full(model.weights[3].shape, np.nan, "float32"))
    saves = {"preset": model.save_to_preset, "a.keras": model.save, "a.weights.h5": model.save_weights}
    for name, save in (saves | {"preset/model.weights.h5": model.backbone.save_weights}).items():
        with pytest.raises(PresetError, match="is not finite, so nothing is saved"):
            save(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["preset"]
    np.testing.assert_array_equal(flat_weights(zoo.from_preset(tmp_path / "preset")), good)


@pytest.mark.any_backend
@pytest.mark.on_torch
def test_a_zeroed_stretch_is_refused_but_rewritten_weights_load(tmp_path):
    model, folder = translator(), tmp_path / "preset"
    model.save_to_preset(folder)
    path = folder / "model.weights.h5"
    whole = path.read_bytes()
    for start in (*range(0, len(whole), len(whole) // 7), len(whole) - 5000):
        path.write_bytes((whole[:start] + bytes(5000) + whole[start + 5000 :])[: len(whole)])
        with pytest.raises(PresetError, match="is damaged: its checksum"):
            zoo.from_preset(folder)

    perturb(model, 1).backbone.save_weights(path)
    np.testing.assert_array_equal(flat_weights(zoo.from_preset(folder)), flat_weights(model))
    perturb(model, 2).save_to_preset(tmp_path / "other")
    shutil.copy(tmp_path / "other/model.weights.h5", path)
    np.testing.assert_array_equal(flat_weights(zoo.from_preset(folder)), flat_weights(model))
