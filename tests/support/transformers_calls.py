"""How users call transformers. It loads no Keras, so that the benchmarks can time it too."""

import numpy as np
import torch


def greedy_texts(theirs, tokenizer, prompts, tokens):
    """Each prompt with its continuation, from one batch."""
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    batch = tokenizer(prompts, padding=True, padding_side="left", return_tensors="pt").to(theirs.device)
    ids = theirs.generate(**batch, do_sample=False, max_new_tokens=tokens, pad_token_id=tokenizer.pad_token_id)
    added = ids[:, batch.input_ids.shape[1] :]
    texts = tokenizer.batch_decode(added, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    return [prompt + text for prompt, text in zip(prompts, texts, strict=True)]


@torch.inference_mode()
def mean_vectors(theirs, tokenizer, texts):
    """What Sentence Transformers does: batches of 32 texts of like length, and the mean of each one's tokens."""
    order, vectors = np.argsort([len(text) for text in texts]), []
    for start in range(0, len(texts), 32):
        batch = tokenizer([texts[row] for row in order[start : start + 32]], padding=True, return_tensors="pt")
        batch = batch.to(theirs.device)
        vectors.append((theirs(**batch).last_hidden_state * batch.attention_mask[..., None]).sum(1))
    return torch.nn.functional.normalize(torch.cat(vectors)).cpu().numpy()[np.argsort(order)]
