"""Small checkpoints of each family with random weights, as transformers saves them, from the real configs."""

import io
import json
import shutil

import sentencepiece
import tokenizers
import transformers

from tests.support.peers import randomised
from zoo.data import read_corpus

SIZES = {"d_model": 32, "encoder_layers": 2, "decoder_layers": 1, "encoder_ffn_dim": 24, "decoder_ffn_dim": 40}
SIZES |= {"encoder_attention_heads": 4, "decoder_attention_heads": 2, "max_position_embeddings": 200}
T5_SIZES = {"d_model": 32, "d_ff": 24, "d_kv": 8, "num_heads": 2, "num_layers": 1, "feed_forward_proj": "gated-gelu"}


def _text(data):
    """The lines on which ids are compared, since transformers gives MADLAD's unknown token the wrong id."""
    sources, targets = read_corpus([data / "multi30k/test2016.en", data / "multi30k/test2016.de"])
    return sources + targets


def _pieces(data, path, **options):
    with path.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(_text(data)), model_writer=file, vocab_size=500, minloglevel=2, **options
        )


def _copy(data, name, folder):
    shutil.copytree(data / name, folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)


def _saved(folder, config, **options):
    model = randomised(transformers.AutoModelForSeq2SeqLM.from_config(config).float())
    model.save_pretrained(folder, **options)
    return model


def m2m100(data, folder):
    """With the real tokenizer, in shards."""
    _copy(data, "m2m100", folder)
    model = _saved(folder, transformers.AutoConfig.from_pretrained(folder, **SIZES), max_shard_size="40KB")
    return model, transformers.AutoTokenizer.from_pretrained(folder, src_lang="en", tgt_lang="de")


def _with_tags(data, folder, name, languages, **options):
    _copy(data, name, folder)
    _pieces(data, folder / "sentencepiece.bpe.model", **options)
    listed = json.loads((folder / "special_tokens_map.json").read_text())["additional_special_tokens"]
    given = {"src_lang": languages[0], "tgt_lang": languages[1], "extra_special_tokens": listed}
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **given)
    return _saved(
        folder, transformers.AutoConfig.from_pretrained(folder, vocab_size=502 + len(listed), **SIZES)
    ), tokenizer


def mbart50(data, folder):
    return _with_tags(data, folder, "mbart50", ("en_XX", "de_DE"))


def nllb(data, folder):
    """With `tokenizer.json` alone."""
    model, tokenizer = _with_tags(data, folder, "nllb", ("eng_Latn", "deu_Latn"), model_type="bpe")
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "sentencepiece.bpe.model").unlink()
    return model, tokenizer


def bart(data, folder):
    """With `vocab.json` and `merges.txt` alone."""
    folder.mkdir()
    library = tokenizers.ByteLevelBPETokenizer()
    library.train_from_iterator(_text(data), 500, special_tokens=["<s>", "<pad>", "</s>", "<unk>"], show_progress=False)
    library.save_model(str(folder))
    model = _saved(folder, transformers.BartConfig(vocab_size=501, **SIZES))
    return model, transformers.AutoTokenizer.from_pretrained(folder)


def mt5(data, folder):
    """With `tokenizer.json` alone."""
    folder.mkdir()
    _pieces(data, folder / "spiece.model", pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    tokenizer = transformers.T5Tokenizer.from_pretrained(folder, extra_ids=0)
    tokenizer.save_pretrained(folder)
    (folder / "spiece.model").unlink()
    return _saved(folder, transformers.MT5Config(vocab_size=500, **T5_SIZES)), tokenizer


def fsmt(data, folder):
    """With the real codes and dictionary of the small fairseq model."""
    folder.mkdir()
    lines = (data / "fairseq-small/dict.en.txt").read_text("utf-8").splitlines()
    words = [word[:-2] if word.endswith("@@") else f"{word}</w>" for word, _ in map(str.split, lines)]
    ids = {word: index for index, word in enumerate(["<s>", "<pad>", "</s>", "<unk>", *words])}
    for name in ("vocab-src.json", "vocab-tgt.json"):
        (folder / name).write_text(json.dumps(ids))
    merges = io.StringIO((data / "fairseq-small/bpecodes").read_text("utf-8")).readlines()[1:]
    (folder / "merges.txt").write_text("".join(merges), "utf-8")
    (folder / "tokenizer_config.json").write_text('{"langs": ["en", "en"]}')
    config = transformers.FSMTConfig(langs=["en", "en"], src_vocab_size=len(ids), tgt_vocab_size=len(ids), **SIZES)
    return _saved(folder, config), transformers.AutoTokenizer.from_pretrained(folder)


def madlad(data, folder):
    """Its unknown token starts the decoder, and a tag in the source picks the language."""
    folder.mkdir()
    _pieces(data, folder / "spiece.model", user_defined_symbols=["<2de>", "<2fr>"], character_coverage=1.0)
    ids = {"pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 0}
    tokenizer = transformers.T5Tokenizer.from_pretrained(folder, extra_ids=0, pad_token="<s>")
    return _saved(
        folder, transformers.T5Config(vocab_size=500, tie_word_embeddings=False, **T5_SIZES, **ids)
    ), tokenizer
