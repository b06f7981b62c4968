"""Comparisons with transformers."""

import numpy as np
import torch
import transformers

from tests.support.models import array
from zoo.decoding.line_search import LineSearch


def randomised(model):
    """Moves every weight, so that no bias of 0 or scale of 1 can hide a mistake."""
    torch.manual_seed(0)
    with torch.no_grad():
        for name, tensor in model.state_dict().items():
            if "embed_positions" not in name or "Bart" in type(model).__name__:
                tensor += torch.randn_like(tensor) * (0.5 if "proj.weight" in name or "fc" in name else 0.15)
    return model.eval()


def ids_agree(ours, tokenizer, sources, targets):
    """Whether every line gets the same ids, on both sides."""
    source_ids, target_ids = ours.preprocessor.encode_pairs(sources, targets)
    theirs = tokenizer([ours.preprocessor.whole_prefix() + line for line in sources], text_target=targets)
    return source_ids == theirs["input_ids"] and target_ids == theirs["labels"]


def logit_error(ours, theirs, sources, targets):
    """The largest difference in the logits of real tokens, relative to the largest logit."""
    inputs, _, weights = ours.preprocessor(sources, targets)
    names = {
        "input_ids": "encoder_token_ids",
        "attention_mask": "encoder_padding_mask",
        "decoder_input_ids": "decoder_token_ids",
    }
    with torch.no_grad():
        expected = theirs(
            **{name: torch.tensor(inputs[key]).long() for name, key in names.items()}, use_cache=False
        ).logits.numpy()
    return np.abs(array(ours(inputs)) - expected)[weights > 0].max() / np.abs(expected[weights > 0]).max()


def greedy_agreement(ours, theirs, tokenizer, sources, **options):
    """The share of lines whose greedy text is the same, under our length limits."""
    lines = sorted(sources, key=len)
    expected = []
    for start in range(0, len(lines), 32):
        batch = tokenizer(
            [ours.preprocessor.whole_prefix() + line for line in lines[start : start + 32]],
            padding=True,
            return_tensors="pt",
        )
        limits = (batch["attention_mask"].sum(1) + ours.recipe.extra_length).tolist()
        output = theirs.generate(**batch, num_beams=1, do_sample=False, max_length=max(limits) + 1, **options)
        rows = [ids[1 : limit + 1] for ids, limit in zip(output.tolist(), limits, strict=True)]
        expected += tokenizer.batch_decode(rows, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    # As ids, since transformers drops the unknown tokens that `search` restores.
    line_search = LineSearch(ours.engine(), ours.preprocessor, ours.recipe.replace(beam_size=1))
    found = ours.preprocessor.tokenizer.decode([best.ids for (best,) in line_search.search(lines)])
    assert len(set(found)) > len(found) / 2
    return np.mean([a == b for a, b in zip(found, expected, strict=True)])


def exported(model, folder):
    """The model and the tokenizer that transformers loads from our export."""
    model.export_to_transformers(folder)
    theirs, report = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values()), report
    return theirs.eval(), transformers.AutoTokenizer.from_pretrained(folder)


def relative_error(ours, theirs):
    expected = np.asarray(theirs.detach())
    return np.abs(array(ours) - expected).max() / np.abs(expected).max()


def output_error(ours, theirs, texts):
    """For one stack: the largest relative error in a real token's logits or, for an encoder, its vector."""
    is_encoder = ours.backbone.stacks == "encoder"
    inputs = ours.preprocessor(texts) if is_encoder else ours.preprocessor.generate_preprocess(texts)
    mask = inputs["padding_mask"]
    with torch.no_grad():
        expected = theirs(torch.tensor(inputs["token_ids"]).long(), attention_mask=torch.tensor(mask).long())[0]
    return relative_error(array((ours.backbone if is_encoder else ours)(inputs))[mask], expected[mask])
