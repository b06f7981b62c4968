import numpy as np
import pytest
import torch

from zoo.importers.pickles import read_pickle

pytestmark = pytest.mark.any_backend


@pytest.mark.parametrize("zipped", [True, False])
def test_views_and_every_kind_of_float_read_as_torch_reads_them(zipped, tmp_path):
    whole = torch.arange(24.0).reshape(4, 6) / 7
    state = {"whole": whole, "turned": whole.T, "part": whole[1:3, ::2], "parameter": torch.nn.Parameter(whole[2])}
    state |= {str(kind): whole.to(kind) for kind in (torch.half, torch.bfloat16, torch.double, torch.long)}
    torch.save(state, tmp_path / "file", _use_new_zipfile_serialization=zipped)
    for name, stored in read_pickle(tmp_path / "file").items():
        np.testing.assert_array_equal(stored.read().astype("float64"), state.pop(name).detach().double())
    assert not state
