"""A real checkpoint, against fairseq's own output."""

import argparse
import functools
import http.server
import re
import shutil
import tarfile
import threading

import numpy as np
import pytest
import sacremoses
import torch
from subword_nmt.apply_bpe import BPE

import zoo
from tests.support import peers
from tests.support.models import flat_weights
from zoo.data import read_corpus
from zoo.errors import PresetError, ZooWarning

pytestmark = [pytest.mark.any_backend, pytest.mark.on_torch]


@pytest.fixture(scope="module")
def captions(data):
    return read_corpus([data / "multi30k/test2016.en", data / "multi30k/test2016.de"])


@pytest.fixture
def folder(data, tmp_path):
    shutil.copytree(data / "fairseq-small", tmp_path / "model", copy_function=shutil.copyfile).chmod(0o755)
    return tmp_path / "model"


def in_old_layout(path, **changes):
    """As fairseq wrote it in 2018: `args`, fused projections, numbered norms, and torch's first format."""
    saved = torch.load(path, weights_only=False)
    state = {}
    for name, tensor in saved["model"].items():
        if ".q_proj." in name:
            parts = [saved["model"][name.replace("q_proj", f"{part}_proj")] for part in "qkv"]
            state[name.replace("q_proj.", "in_proj_")] = torch.cat(parts)
        elif not re.search("[kv]_proj|output_projection", name):
            norms = {"self_attn_layer_norm": "layer_norms.0", "final_layer_norm": "layer_norms.1"}
            for present, old in norms.items() if name.startswith("encoder") else ():
                name = name.replace(present, old)
            state[name] = tensor
    return {"args": argparse.Namespace(**vars(saved["cfg"]["model"]) | changes), "model": state}


def test_it_gives_fairseqs_text_then_trains_and_goes_out(folder, captions, tmp_path):
    with pytest.warns(ZooWarning, match="taken to go from en to de"):
        model = zoo.from_preset(folder)
    expected = (folder / "test2016.greedy.de").read_text("utf-8").splitlines()
    sources = captions.sources[:200]
    assert np.mean(np.array(model.best_translations(sources, beam_size=1)) == expected) >= 0.99

    before = model.score(captions.sources[-20:], captions.targets[-20:]).sum()
    model.fit(captions.sources[-20:], captions.targets[-20:], verbose=0)
    assert model.score(captions.sources[-20:], captions.targets[-20:]).sum() > before
    model.save_to_preset(tmp_path / "tuned")
    fast = zoo.from_preset(tmp_path / "tuned", engine="ctranslate2")
    assert fast.translate(sources[:20], beam_size=1) == model.translate(sources[:20], beam_size=1)
    assert peers.greedy_agreement(model, *peers.exported(model, tmp_path / "out"), sources[:20]) == 1
    assert zoo.from_preset(folder, source_language="de").recipe.target_language == "en"


def test_the_old_layout_in_an_archive_is_the_same_model_and_nothing_in_it_runs(folder, data, tmp_path):
    class RunsCode:
        def __reduce__(self):
            return shutil.copy, (str(folder / "bpecodes"), str(tmp_path / "ran"))

    saved = in_old_layout(folder / "model.pt") | {"extra_state": RunsCode()}
    torch.save(saved, folder / "model.pt", _use_new_zipfile_serialization=False)
    archive = shutil.make_archive(tmp_path / "archive", "gztar", tmp_path, "model")
    np.testing.assert_array_equal(*(flat_weights(zoo.from_preset(one)) for one in (archive, data / "fairseq-small")))
    assert not (tmp_path / "ran").exists()
    torch.load(folder / "model.pt", weights_only=False)
    assert (tmp_path / "ran").exists()  # so the file did hold code


def test_what_is_wrong_is_named(folder):
    whole = (folder / "model.pt").read_bytes()
    torch.save(in_old_layout(folder / "model.pt", cross_self_attention=True), folder / "model.pt")
    with pytest.raises(PresetError, match="cross_self_attention=True"):
        zoo.from_preset(folder)
    (folder / "model.pt").write_bytes(whole[:100_000])
    with pytest.raises(PresetError, match=r"model\.pt is damaged"):
        zoo.from_preset(folder)
    (folder / "model.pt").write_bytes(whole)
    (folder / "dict.de.txt").write_text("Hund 1\n")
    with pytest.raises(PresetError, match="makes 5 tokens, but the model has 3,136"):
        zoo.from_preset(folder)
    (folder / "bpecodes").unlink()
    with pytest.raises(PresetError, match="lacks the BPE codes"):
        zoo.from_preset(folder)


def test_the_published_big_model_comes_from_its_archive(data, tmp_path, empty_home, monkeypatch):
    """Its real codes and dictionaries, with a small model's weights."""
    real, name = data / "fairseq-wmt14-enfr", "wmt14.en-fr.joined-dict.transformer"
    saved = in_old_layout(data / "fairseq-small/model.pt", source_lang="en", target_lang="fr")
    table = torch.zeros(44_512, 64).half()
    saved["model"] |= {"encoder.embed_tokens.weight": table, "decoder.embed_tokens.weight": table}
    torch.save(saved, tmp_path / "model.pt", _use_new_zipfile_serialization=False)
    with tarfile.open(tmp_path / f"{name}.tar.bz2", "w:bz2") as archive:
        for path in (tmp_path / "model.pt", *real.iterdir()):
            archive.add(path, f"{name}/{path.name}")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("ZOO_DATA_MIRROR", f"http://127.0.0.1:{server.server_port}")
        model = zoo.from_preset("transformer_big_enfr_wmt14")
    assert model.card.licence == "MIT"

    lines = read_corpus([data / "wmt/newstest2013.en", data / "wmt/newstest2013.fr"]).targets[:100]
    tokenizer, moses = model.preprocessor.tokenizer, sacremoses.MosesTokenizer("fr")
    words = [line.rpartition(" ")[0] for line in (real / "dict.fr.txt").read_text("utf-8").split("\n")]
    ids = {word: index for index, word in enumerate(words, start=4)}
    with (real / "bpecodes").open(encoding="utf-8") as codes:
        bpe = BPE(codes)
    pieces = [bpe.process_line(moses.tokenize(line, True, return_str=True)).split() for line in lines]
    assert tokenizer.tokenize(lines, target=True) == [[ids.get(piece, 3) for piece in line] for line in pieces]
    assert (
        tokenizer.detokenize(tokenizer.tokenize("C'est l'arc-en-ciel, là.", target=True)) == "C'est l'arc-en-ciel, là."
    )
