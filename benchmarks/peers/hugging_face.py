"""transformers' `generate`, with its cache, in batches of like length."""

import numpy as np
import sentencepiece
import torch
import transformers

from benchmarks import work
from benchmarks.peers.torch_transformer import DEVICE
from tests.support.transformers_calls import greedy_texts, mean_vectors
from zoo.catalog.definitions import FOLDER, built_in

BATCH_SIZE = 32


def t5():
    tokenizer = transformers.AutoTokenizer.from_pretrained("google-t5/t5-small")
    model = transformers.T5ForConditionalGeneration.from_pretrained("google-t5/t5-small").eval().to(DEVICE)

    @torch.inference_mode()
    def translate_batch(lines):
        batch = tokenizer([work.T5_PREFIX + line for line in lines], padding=True, return_tensors="pt").to(DEVICE)
        ids = model.generate(**batch, num_beams=4, early_stopping=True, max_new_tokens=batch.input_ids.shape[1] + 50)
        return tokenizer.batch_decode(ids, skip_special_tokens=True)

    def translate(lines):
        ordered, found = sorted(lines, key=lambda line: len(tokenizer.tokenize(line))), {}
        for start in range(0, len(lines), BATCH_SIZE):
            batch = ordered[start : start + BATCH_SIZE]
            found |= zip(batch, translate_batch(batch), strict=True)
        return [found[line] for line in lines]

    return work.timed_translating(translate)


def generate():
    repo = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tokenizer = transformers.AutoTokenizer.from_pretrained(repo)
    model = transformers.AutoModelForCausalLM.from_pretrained(repo, dtype="float32").eval().to(DEVICE)
    timing, texts = work.timed_on_new_lines(
        lambda own: greedy_texts(model, tokenizer, own, work.NEW_TOKENS), work.prompts
    )
    return timing | {"texts": texts}


def embed():
    repo = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(repo)
    model = transformers.AutoModel.from_pretrained(repo).eval().to(DEVICE)
    return work.timed_on_new_lines(lambda texts: mean_vectors(model, tokenizer, texts), work.thousand_sentences)[0]


def one_sentence(weights):
    """A Marian model with the shipped preset's weights and vocabulary."""
    ours = built_in()["transformer_tiny_ende"].settings()[0]
    sizes = {"layers": ours.num_layers, "attention_heads": ours.num_heads, "ffn_dim": ours.intermediate_dim}
    config = transformers.MarianConfig(
        vocab_size=ours.vocabulary_size,
        d_model=ours.hidden_dim,
        activation_function="relu",
        scale_embedding=True,
        pad_token_id=0,
        decoder_start_token_id=2,
        eos_token_id=3,
        forced_eos_token_id=None,
        **{f"{stack}_{name}": size for stack in ("encoder", "decoder") for name, size in sizes.items()},
    )
    model = transformers.MarianMTModel(config).eval().to(DEVICE)
    model.model.load_state_dict({name: torch.tensor(value) for name, value in np.load(weights).items()}, strict=False)
    pieces = sentencepiece.SentencePieceProcessor(str(FOLDER / "transformer_tiny_ende/assets/tokenizer/vocabulary.spm"))

    @torch.inference_mode()
    def translate():
        ids = torch.tensor([[*pieces.encode(work.SENTENCE), 3]], device=DEVICE)
        return pieces.decode(model.generate(ids, num_beams=4, early_stopping=True, max_new_tokens=56)[0].tolist())

    return work.timed_sentence(translate)
