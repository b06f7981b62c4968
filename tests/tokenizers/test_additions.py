"""Added words and learned pieces, in each kind of vocabulary."""

import collections
import functools
import io
import itertools

import pytest
import sentencepiece
import subword_nmt.learn_bpe
import tokenizers

import zoo
from zoo.data import read_corpus
from zoo.importers.vocabularies import load_from, numbered
from zoo.tokenizers import JsonTokenizer, MarianTokenizer, RenumberedTokenizer, SubwordTokenizer, T5Tokenizer
from zoo.tokenizers.merges import learn_merges
from zoo.tokenizers.new_pieces import choose_merges, count_words, is_new_language

pytestmark = [pytest.mark.any_backend, pytest.mark.on_torch]
SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]
KINDS = ["ours", "t5", "renumbered", "marian", "bytes", "metaspace", "moses"]
IDS = {"pad_token_id": 1, "start_token_id": 2, "end_token_id": 2}


@functools.cache
def tatoeba(data, language):
    return read_corpus(data / f"tatoeba/en-{language}.dev.tsv")


@functools.cache
def trained(data, kind):
    """A small vocabulary's file, for English and German."""
    texts = list(itertools.chain(*tatoeba(data, "de")))
    if kind in ("bpe", "unigram"):
        options = {"model_type": kind, "vocab_size": 800, "pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts), model_writer=(file := io.BytesIO()), minloglevel=2, **options
        )
        return file.getvalue()
    library = tokenizers.ByteLevelBPETokenizer() if kind == "bytes" else tokenizers.SentencePieceBPETokenizer()
    library.train_from_iterator(texts, 800, special_tokens=SPECIAL, show_progress=False)
    return library.to_str().encode()


def vocabulary(kind, data, tiny):
    if kind == "ours":
        return SubwordTokenizer(tiny.preprocessor.tokenizer.proto)
    if kind == "t5":
        return T5Tokenizer(trained(data, "unigram"))
    if kind == "moses":
        return zoo.from_preset(data / "fairseq-small").preprocessor.tokenizer
    if kind in ("bytes", "metaspace"):
        (tokenizer := JsonTokenizer(**IDS)).set_json(trained(data, kind), kind)
        return tokenizer
    proto = trained(data, "unigram" if kind == "marian" else "bpe")
    numbering = numbered([*SPECIAL, *T5Tokenizer(proto).get_vocabulary()[3:]])
    tokenizer = MarianTokenizer() if kind == "marian" else RenumberedTokenizer()
    load_from(tokenizer, {name: numbering if "json" in name else proto for name in tokenizer.file_assets})
    return tokenizer


def reloaded(tokenizer, folder):
    tokenizer.save_assets(str(folder))
    other = type(tokenizer).from_config(tokenizer.get_config())
    other.load_assets(str(folder))
    return other


@pytest.mark.parametrize("kind", KINDS)
def test_a_word_is_one_token_except_inside_a_longer_word(kind, data, tiny, tmp_path):
    tokenizer = vocabulary(kind, data, tiny)
    others = [*tatoeba(data, "de")[1][:50], "Störungsmeldungen", "eine AltStörungsmeldung", "Störungsmeldung2"]
    before = tokenizer.encode(others, target=True)
    added = tokenizer.add_words(["<sep>", "Störungsmeldung", "San José"])
    tokenizer = reloaded(tokenizer, tmp_path)
    assert tokenizer.encode(others, target=True) == before

    texts = {"<sep>": 1, "Störungsmeldung": 1, "San José": 1, "Eine Störungsmeldung, in San José. <sep> Tom": 3}
    texts |= {"Alt-Störungsmeldung und Störungsmeldung-Liste.": 2}
    texts |= {} if kind == "moses" else {"a<sep>b <sep><sep> c": 3}  # Moses keeps no record of spaces
    texts |= {" <sep>  a\n<sep>\t": 2, "我的 a<sep>我的": 1} if kind in ("ours", "bytes") else {}
    new, encoded = set(map(tokenizer.token_to_id, added)), tokenizer.encode(list(texts), target=True)
    assert tokenizer.decode(encoded) == list(texts)
    assert [sum(token in new for token in ids) for ids in encoded] == list(texts.values())
    assert list(map(len, encoded[:3])) == [1, 1, 1]
    assert len(tokenizer.tokenize("Tom <sep> ist")) == len(tokenizer.tokenize("Tom ist")) + 1


@pytest.mark.parametrize("kind", KINDS)
def test_pieces_shorten_a_new_language_and_leave_other_text_alone(kind, data, tiny, tmp_path):
    tokenizer, french = vocabulary(kind, data, tiny), tatoeba(data, "fr")[1]
    tokenizer.add_words(["pas de"])  # its ids come before the pieces'
    tokenizer.add_characters(sorted(tokenizer.lacking_characters("".join(french), target=True)))
    unseen, german, old_pieces = french[:100], tatoeba(data, "de")[1][:100], tokenizer.get_vocabulary(target=True)
    before = tokenizer.encode(unseen + german, target=True)

    words, old_words = (count_words(tokenizer, french[100:400], target=True), collections.Counter())
    assert is_new_language(tokenizer, words, set(), target=True)
    added = tokenizer.add_merges(
        choose_merges(tokenizer, words, 50, old_words=old_words, fixed_words=old_words), target=True
    )
    tokenizer = reloaded(tokenizer, tmp_path)
    assert tokenizer.get_vocabulary(target=True)[: len(old_pieces)] == old_pieces
    after, new = tokenizer.encode(unseen + german, target=True), set(map(tokenizer.token_to_id, added))
    assert sum(map(len, after[:100])) < 0.95 * sum(map(len, before[:100]))
    assert tokenizer.decode(after) == tokenizer.decode(before)
    kept = [old == now for old, now in zip(before, after, strict=True)]
    assert sum(kept[100:]) > 50
    assert all(is_kept or not new.isdisjoint(ids) for is_kept, ids in zip(kept, after, strict=True))


@pytest.mark.parametrize("kind", ["t5", "renumbered", "marian"])
def test_sentencepiece_alone_spells_added_letters_as_we_do(kind, data, tiny):
    tokenizer = vocabulary(kind, data, tiny)
    tokenizer.add_characters(["我", "们"])
    theirs = sentencepiece.SentencePieceProcessor(model_proto=tokenizer.proto).encode("Tom我们", out_type=str)
    assert theirs[-2:] == ["我", "们"]
    assert list(map(tokenizer.token_to_id, theirs)) == tokenizer.tokenize("Tom我们")


def test_a_json_vocabulary_that_falls_back_on_bytes_uses_an_added_letter():
    pieces = {piece: index for index, piece in enumerate([*SPECIAL, "a", "<0xC3>", "<0xA9>", "<0xA8>"])}
    library = tokenizers.Tokenizer(tokenizers.models.BPE(pieces, [], unk_token="<unk>", byte_fallback=True))
    (tokenizer := JsonTokenizer(**IDS)).set_json(library.to_str().encode(), "bytes")
    tokenizer.add_characters(["é"])
    assert tokenizer.readable_tokens(tokenizer.tokenize("aéè")) == ["a", "é", "<0xC3>", "<0xA8>"]


def test_merges_are_those_of_subword_nmt(data):
    words = collections.Counter(word for line in tatoeba(data, "fr")[1][:300] for word in line.split())
    lines = [f"{word} {count}" for word, count in words.items()]
    subword_nmt.learn_bpe.learn_bpe(lines, codes := io.StringIO(), 20, is_dict=True)
    spelt = {(*word[:-1], f"{word[-1]}</w>"): count for word, count in words.items()}
    ours = itertools.islice(learn_merges(spelt, str.__add__, lambda merge: True), 20)
    assert {f"{merge.left} {merge.right}" for merge in ours} == set(codes.getvalue().splitlines()[1:])
