"""How closely imported T5 models follow transformers on newstest2014: ids, logits and greedy text.

python -m benchmarks.match_transformers
"""

import transformers

import zoo
from benchmarks.work import DATA
from tests.support import peers

LINES = 200

news = zoo.data.read_corpus([DATA / f"wmt/newstest2014.en-de.{side}" for side in ("en", "de")])
for repo in ("google-t5/t5-small", "google/flan-t5-small"):
    ours = zoo.from_preset(f"hf://{repo}", source_prefix="translate English to German: ")
    theirs = transformers.T5ForConditionalGeneration.from_pretrained(repo).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(repo)
    agreement = peers.greedy_agreement(ours, theirs, tokenizer, news.sources[:LINES])
    print(
        f"{repo}: same ids on {len(news.sources)} pairs: {peers.ids_agree(ours, tokenizer, *news)};",
        f"relative logit error {peers.logit_error(ours, theirs, news.sources[:16], news.targets[:16]):.1e};",
        f"same greedy text on {agreement:.1%} of {LINES} lines",
        flush=True,
    )
