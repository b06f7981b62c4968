"""Three metrics for `--metrics=examples/my_metrics.py:NAME`, in eval.py or train.py."""

import functools

from rouge_score.rouge_scorer import RougeScorer


def stemmed_rouge2(hypotheses, references):
    """ROUGE-2 with Porter's stemmer, for English. A number for each line gives intervals and p-values too."""
    scorer = RougeScorer(["rouge2"], use_stemmer=True)
    pairs = zip(references, hypotheses, strict=True)
    return [100 * scorer.score(reference, hypothesis)["rouge2"].fmeasure for reference, hypothesis in pairs]


def length_error(hypotheses, references):
    """How far the output's length is from the references', in percent. One number for the whole set will do."""
    return 100 * abs(sum(map(len, hypotheses)) / sum(map(len, references)) - 1)


length_error.lower_is_better = True


def comet(hypotheses, references, sources):
    """COMET (Rei et al. 2022), after `pip install unbabel-comet`. Untried: we could not download its weights."""
    lines = zip(sources, hypotheses, references, strict=True)
    data = [{"src": source, "mt": hypothesis, "ref": reference} for source, hypothesis, reference in lines]
    return _comet_model().predict(data, batch_size=16, gpus=0).scores


@functools.cache  # a run calls its metrics again and again
def _comet_model():
    from comet import download_model, load_from_checkpoint

    return load_from_checkpoint(download_model("Unbabel/wmt22-comet-da"))
