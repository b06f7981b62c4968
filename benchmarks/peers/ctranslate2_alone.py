"""CTranslate2, called directly, on the model that its own converter makes."""

import os

import ctranslate2
import transformers

from benchmarks import work

MODEL = "google-t5/t5-small"


def convert(folder):
    ctranslate2.converters.TransformersConverter(MODEL).convert(folder, force=True)
    return {}


def t5(folder, compute_type):
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    translator = ctranslate2.Translator(folder, "auto", compute_type=compute_type, intra_threads=os.cpu_count())

    def translate(lines):
        pieces = map(tokenizer.convert_ids_to_tokens, tokenizer([work.T5_PREFIX + line for line in lines]).input_ids)
        results = translator.translate_batch(list(pieces), max_batch_size=32, beam_size=4, length_penalty=0.6)
        ids = [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
        return tokenizer.batch_decode(ids, skip_special_tokens=True)

    return work.timed_translating(translate)
