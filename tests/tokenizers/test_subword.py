import unicodedata

import keras
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.support.models import SOURCES, TARGETS
from zoo.errors import ConfigError, CorpusError, ZooWarning
from zoo.models import Preprocessor
from zoo.tokenizers import SubwordTokenizer

AWKWARD = [
    "  two  spaces ",
    "5 m² … ﬁ",
    "a\u202f!\tb\r\n",
    "▁ a▁b \u2000",
    "<s> </s> <unk> <0x41>",
    "\0🐈\ufffd",
    "u\u0308",
    "",
]


@pytest.fixture(scope="module", params=["bpe", "unigram"])
def tokenizer(request):
    tokenizer = SubwordTokenizer()
    with pytest.warns(ZooWarning, match="too small for 8,000 pieces"):
        tokenizer.learn(SOURCES + TARGETS + AWKWARD[:5], vocabulary_size=8000, algorithm=request.param)
    return tokenizer


@pytest.mark.any_backend
@given(text=st.text() | st.lists(st.sampled_from(AWKWARD + SOURCES[:3])).map("".join))
@example(text="".join(AWKWARD))
def test_any_text_comes_back_in_nfc(tokenizer, text):
    assert tokenizer.detokenize(tokenizer.tokenize(text)) == unicodedata.normalize("NFC", text)


def test_tf_data_agrees_with_python(tokenizer, tf):
    texts = AWKWARD + SOURCES[:4]
    dataset = tf.data.Dataset.from_tensor_slices(texts)
    assert [ids.tolist() for ids in dataset.map(tokenizer).as_numpy_iterator()] == tokenizer(texts)
    back = next(dataset.batch(99).map(lambda x: tokenizer.detokenize(tokenizer(x))).as_numpy_iterator())
    assert [text.decode() for text in back] == [unicodedata.normalize("NFC", text) for text in texts]

    preprocessor = Preprocessor(tokenizer, source_prefix="one: ")
    pairs = (texts, texts[::-1], np.arange(len(texts), dtype="float32"))
    in_graph = next(tf.data.Dataset.from_tensor_slices(pairs).batch(99).map(preprocessor).as_numpy_iterator())
    keras.tree.map_structure(np.testing.assert_array_equal, in_graph, preprocessor(*pairs))


def test_the_preprocessor_shifts_ends_and_never_truncates(tokenizer):
    inputs, labels, weights = Preprocessor(tokenizer)(
        {"encoder_text": ["one " * 2000, ""], "decoder_text": ["acht", ""]}
    )
    target = tokenizer.tokenize("acht")
    assert inputs["encoder_token_ids"][0].tolist() == [*tokenizer.tokenize("one " * 2000), 3]
    assert inputs["decoder_token_ids"][0].tolist() == [2, *target]
    assert labels[0].tolist() == [*target, 3]
    assert weights.sum(1).tolist() == [len(target) + 1, 1]


@pytest.mark.any_backend
def test_mistakes_are_named(tokenizer):
    with pytest.raises(ConfigError, match="vocabulary_size 100 is too small"):
        SubwordTokenizer().learn(SOURCES, vocabulary_size=100)
    with pytest.raises(CorpusError, match=r"text\[1\] must be a string, but is None"):
        tokenizer.tokenize(["a", None])
    with pytest.raises(CorpusError, match="not valid Unicode"):
        tokenizer.tokenize("\ud800")
