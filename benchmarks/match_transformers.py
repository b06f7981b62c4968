"""How closely imported models with published weights follow transformers on newstest2014: ids, logits and greedy text.

python -m benchmarks.match_transformers [REPO ...]
"""

import sys

import transformers

import zoo
from benchmarks.work import DATA, NEW_TOKENS, prompts
from tests.support import peers
from tests.support.transformers_calls import greedy_texts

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

LANGUAGE_MODELS = ("openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct")
ENCODERS = (
    "google-bert/bert-base-cased",
    "FacebookAI/xlm-roberta-base",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
)
news = zoo.data.read_corpus([DATA / f"wmt/newstest2014.en-de.{side}" for side in ("en", "de")])


def compare_translator(repo, tokenizer):
    prefix, lines = MODELS[repo]
    ours = zoo.from_preset(f"hf://{repo}", source_prefix=prefix)
    theirs = transformers.AutoModelForSeq2SeqLM.from_pretrained(repo).eval()
    if ours.recipe.task == "text_to_text":
        articles = [" ".join(news.sources[start : start + 12]) for start in range(0, 400, 100)]
        ids = theirs.generate(**tokenizer(articles, padding=True, return_tensors="pt"))
        expected = tokenizer.batch_decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        yield f"same summary of {sum(map(str.__eq__, ours.generate(articles), expected))} of {len(articles)} articles"
        ours.recipe = ours.recipe.for_task("translation")
    agreement = peers.greedy_agreement(ours, theirs, tokenizer, news.sources[:lines], **PLAIN_SEARCH)
    yield f"same ids on {len(news.sources)} pairs: {peers.ids_agree(ours, tokenizer, *news)}"
    yield f"relative logit error {peers.logit_error(ours, theirs, news.sources[:16], news.targets[:16]):.1e}"
    yield f"same greedy text on {agreement:.1%} of {lines} lines"


def compare_single_stack(repo, tokenizer):
    kind = transformers.AutoModel if repo in ENCODERS else transformers.AutoModelForCausalLM
    ours, theirs = zoo.from_preset(f"hf://{repo}"), kind.from_pretrained(repo, dtype="float32").eval()
    lines = news.sources + news.targets
    same = sum(map(list.__eq__, ours.preprocessor.encode_sources(lines), tokenizer(lines).input_ids))
    yield f"same ids on {same} of {len(lines)} lines"
    yield f"relative error {peers.output_error(ours, theirs, lines[:16]):.1e}"
    if repo in LANGUAGE_MODELS:
        found = ours.generate(prompts(0), max_new_tokens=NEW_TOKENS)
        same = sum(map(str.__eq__, found, greedy_texts(theirs, tokenizer, prompts(0), NEW_TOKENS)))
        yield f"same greedy text after {same} of {len(found)} prompts"


for repo in sys.argv[1:] or [*MODELS, *LANGUAGE_MODELS, *ENCODERS]:
    compare = compare_translator if repo in MODELS else compare_single_stack
    print(f"{repo}: {'; '.join(compare(repo, transformers.AutoTokenizer.from_pretrained(repo)))}", flush=True)
