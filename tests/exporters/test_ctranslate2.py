import functools

import ctranslate2
import pytest

from tests.support import reference
from tests.support.commands import zoo
from tests.support.models import SOURCES, TARGETS, translator
from tests.support.scores import bleu
from zoo import from_preset
from zoo.catalog.locating import locate
from zoo.data import read_corpus
from zoo.decoding.engine import Request
from zoo.decoding.starts import Start
from zoo.errors import ConfigError, ZooWarning
from zoo.exporters.ctranslate2_engine import CTranslate2Translator
from zoo.exporters.ctranslate2_model import export

EXPRESSIBLE = {
    name.removesuffix(", windowed"): reference.VARIANTS[name] | {"attention_window": None}
    for name in ("paper", "modern, windowed", "relative, untied, windowed", "halves, output bias")
} | {
    "learned, wide heads": {"position_encoding": "learned", "key_dim": 12, "value_dim": 12, "norm_type": "rms"},
    "unlike stacks": reference.VARIANTS["unlike stacks"] | {"decoder_hidden_dim": 16, "decoder_num_heads": 4},
}


@pytest.mark.parametrize(
    "variant", [pytest.param(name, marks=[] if name == "paper" else pytest.mark.any_backend) for name in EXPRESSIBLE]
)
def test_an_export_scores_as_the_formula_does(variant, tmp_path):
    model = translator(**EXPRESSIBLE[variant])
    export(model, tmp_path / "export")
    source, target = (side[0] for side in model.preprocessor.encode_pairs([" ".join(SOURCES[-3:])], TARGETS[-1:]))
    logits = reference.logits(model.backbone, source, [2, *target[:-1]])
    logits[:, model.banned_token_ids()] = -1e4
    pieces = model.preprocessor.tokenizer.get_vocabulary()
    served = ctranslate2.Translator(str(tmp_path / "export"))
    (result,) = served.score_batch([[pieces[i] for i in source]], [[pieces[i] for i in target[:-1]]])
    assert result.log_probs == pytest.approx(reference.log_softmax(logits)[range(len(target)), target], abs=1e-4)
    (greedy,) = served.translate_batch([[pieces[i] for i in source]], beam_size=1, max_decoding_length=5)
    (best,) = model.engine().search([Request(source, 5, Start([]))], model.recipe.replace(beam_size=1), 1)[0]
    assert greedy.hypotheses[0] == [pieces[i] for i in best.ids]


@pytest.mark.any_backend
@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ("learned, free key sizes", "key_dim"),
        ("modern, windowed", "attention_window"),
        ("alibi, one key head", "alibi"),
        ("unlike stacks", "decoder_hidden_dim"),
    ],
)
def test_what_it_cannot_express_is_refused_by_name(variant, message, tmp_path):
    with pytest.raises(ConfigError, match=message):
        export(translator(**reference.VARIANTS[variant]), tmp_path / "export")


@pytest.mark.any_backend
def test_the_engine_gives_the_text_of_keras(tiny, data, empty_home):
    sources, targets = read_corpus(data / "tatoeba/en-de.test.tsv")
    lines = [*sources, "", "  indented 🐈"]
    flags = ["translate", "--preset=transformer_tiny_ende", "--engine=ctranslate2", "--beam_size=1"]
    first, again, small = (
        zoo(*flags, *more, stdin="\n".join(lines).encode()) for more in ([], [], ["--quantize=int8"])
    )
    assert ["Converting" in result.err for result in (first, again, small)] == [True, False, True]
    expected = tiny.translate(lines, beam_size=1)
    found, quantized = (result.out.split("\n")[:-1] for result in (first, small))
    assert sum(a == b for a, b in zip(found, expected, strict=True)) >= 0.99 * len(lines)
    assert found[-2:] == expected[-2:]
    assert bleu(quantized[:-2], targets) > bleu(expected[:-2], targets) - 0.5


@pytest.mark.any_backend
def test_the_engines_hypotheses_have_the_log_probabilities_of_keras_even_after_its_copy_was_cut_short(tiny, zoo_home):
    line = "Where is the station?"
    CTranslate2Translator(locate("transformer_tiny_ende"))
    for path in zoo_home.glob("ctranslate2/*/model.bin"):
        path.write_bytes(path.read_bytes()[:100_000])
    fast = CTranslate2Translator(locate("transformer_tiny_ende"))
    found = fast.search(line, n_best=2)
    texts = [hypothesis.text for hypothesis in found]
    assert len(set(texts)) == 2
    assert [hypothesis.log_prob for hypothesis in found] == pytest.approx(tiny.score([line] * 2, texts), abs=1e-3)
    scores = fast.score([line] * 2, texts)
    assert scores == pytest.approx(tiny.score([line] * 2, texts), abs=1e-3)


@pytest.mark.any_backend
def test_the_export_command(tmp_path):
    flags = ["export", "--format=ctranslate2", "--preset=transformer_tiny_ende"]
    assert zoo(*flags, "--quantize=int8", f"--output_dir={tmp_path / 'served'}").code == 0
    assert ctranslate2.Translator(str(tmp_path / "served")).compute_type.startswith("int8")
    assert "neither empty nor an earlier export" in zoo(*flags, f"--output_dir={tmp_path}").err


@pytest.mark.any_backend
def test_a_gpu_that_cannot_be_used_is_explained(monkeypatch):
    real = ctranslate2.Translator

    def without_cublas(folder, device, **options):
        if device == "cuda":
            raise RuntimeError("Library libcublas.so.12 is not found or cannot be loaded")
        return real(folder, device=device, **options)

    monkeypatch.setattr(ctranslate2, "Translator", without_cublas)
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    load = functools.partial(from_preset, "transformer_tiny_ende", engine="ctranslate2")
    with pytest.warns(ZooWarning, match="libcublas.so.12 is not found.* It runs on the CPU"):
        assert load().translate("I am tired.") == "Ich bin müde."
    for device, error in (("cuda:1", "cannot use the GPU.*nvidia-cublas-cu12"), ("gpu", "cpu, cuda or cuda:N")):
        with pytest.raises(ConfigError, match=error):
            load(device=device)
