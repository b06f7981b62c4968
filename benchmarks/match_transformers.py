"""How closely imported models with published weights follow transformers on newstest2014: ids, logits and greedy text.

python -m benchmarks.match_transformers [REPO ...]
"""

import sys

import transformers

import zoo
from benchmarks.work import DATA
from tests.support import peers

GERMAN = "translate English to German: "
# Each model's prefix, and how many lines it decodes.
MODELS = {
    "google-t5/t5-small": (GERMAN, 200),
    "google/flan-t5-small": (GERMAN, 200),
    "google-t5/t5-base": (GERMAN, 50),
    "facebook/bart-large-cnn": ("", 32),
}
# What bart-large-cnn's own search adds for summaries.
PLAIN_SEARCH = {"min_length": 0, "no_repeat_ngram_size": 0, "forced_eos_token_id": None}

news = zoo.data.read_corpus([DATA / f"wmt/newstest2014.en-de.{side}" for side in ("en", "de")])
for repo in sys.argv[1:] or MODELS:
    prefix, lines = MODELS[repo]
    ours = zoo.from_preset(f"hf://{repo}", source_prefix=prefix)
    theirs = transformers.AutoModelForSeq2SeqLM.from_pretrained(repo).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(repo)
    agreement = peers.greedy_agreement(ours, theirs, tokenizer, news.sources[:lines], **PLAIN_SEARCH)
    print(
        f"{repo}: same ids on {len(news.sources)} pairs: {peers.ids_agree(ours, tokenizer, *news)};",
        f"relative logit error {peers.logit_error(ours, theirs, news.sources[:16], news.targets[:16]):.1e};",
        f"same greedy text on {agreement:.1%} of {lines} lines",
        flush=True,
    )
