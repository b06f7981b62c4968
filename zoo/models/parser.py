"""The constituency parsing task (section 6.3)."""

from collections.abc import Mapping
from typing import Any

import keras

from zoo.errors import ConfigError, CorpusError
from zoo.models.attention_maps import Attention
from zoo.models.backbones import TransformerBackbone
from zoo.models.hidden_states import HiddenStates
from zoo.models.preprocessor import Preprocessor
from zoo.models.translator import Translator
from zoo.models.tree_preprocessor import TreePreprocessor
from zoo.settings.recipe import Recipe
from zoo.tokenizers.strings import as_strings
from zoo.tokenizers.words import split_words
from zoo.trees import Tree, split_at_spaces

MAX_WORDS = 2000
_PAPERS_RECIPE = Recipe(
    task="parsing", warmup_steps=16_000, max_length=1024, beam_size=21, length_penalty=0.3, extra_length=300
)


@keras.saving.register_keras_serializable(package="zoo")
class Parser(Translator):
    """A `Translator` from words to trees. Its search gives only well-formed trees over exactly the input's words.

    `fit`, `score` and `search` take sentences as words between spaces, and trees as `Tree` or as Penn brackets.

    Args:
        backbone: A `TransformerBackbone`.
        preprocessor: Another parser's, or a new `Preprocessor()`, whose vocabulary `adapt` then learns.
        recipe: By default the paper's for parsing.

    Example:
        >>> import zoo
        >>> print(zoo.from_preset("transformer_tiny_parser").parse("The mice were fed daily."))
        (TOP (S (NP (DT The) (NNS mice)) (VP (VBD were) (VP (VBN fed) (ADVP (RB daily)))) (. .)))
    """

    # KerasHub's loader picks among the classes that name a backbone, whatever a preset says; `Translator` reads it.
    backbone_cls: Any = None
    preprocessor_cls = TreePreprocessor
    task_name = "parsing"
    other_task_names = ()
    backbone_stacks = ("both",)

    def __init__(
        self,
        backbone: TransformerBackbone,
        preprocessor: Preprocessor | None = None,
        *,
        recipe: Recipe | Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if preprocessor is not None and not isinstance(preprocessor, TreePreprocessor):
            if preprocessor.tokenizer.has_vocabulary:
                raise ConfigError("This preprocessor's vocabulary has no symbols for trees; give a new Preprocessor().")
            preprocessor = TreePreprocessor(source_tokenizer=preprocessor.source_tokenizer)
        recipe = recipe if isinstance(recipe, Recipe) else _PAPERS_RECIPE.replace(**recipe or {})
        super().__init__(backbone, preprocessor, recipe=recipe, **kwargs)
        if backbone.architecture.source_embedding and preprocessor is not None:
            if preprocessor.source_tokenizer is None:
                raise ConfigError("A parser reads words, so over a source_embedding it needs a source_tokenizer.")
            if recipe.feed_words and not backbone.architecture.point_at_source:
                raise ConfigError("Over a source_embedding, feed_words needs a backbone with point_at_source=True.")
        if preprocessor is not None:
            preprocessor.feed_words = recipe.feed_words

    def parse(
        self, text: Any, *, tokenized: bool = False, beam_size: int | None = None, length_penalty: float | None = None
    ) -> Any:
        """A `Tree` for a sentence, and a list for a list. In a list, a sentence may itself be a list of words.

        Punctuation and clitics are split off, unless `tokenized` says that spaces alone part the words.
        """
        lines, single = self.spaced_words(text, tokenized=tokenized)
        found = self.best_translations(lines, beam_size=beam_size, length_penalty=length_penalty)
        trees = [Tree.from_string(brackets) for brackets in found]
        return trees[0] if single else trees

    def spaced_words(self, text: Any, *, tokenized: bool) -> tuple[list[str], bool]:
        """What `parse` takes, as what `search` takes; and whether it was one sentence."""
        self.engine()  # refuses a parser without weights, before its vocabulary is asked about hyphens
        if isinstance(text, list | tuple) and any(isinstance(item, list | tuple) for item in text):
            return [self._spaced(item, tokenized) for item in text], False
        sentences, single = as_strings(text)
        return [self._spaced(sentence, tokenized) for sentence in sentences], single

    def _spaced(self, sentence: Any, tokenized: bool) -> str:
        words, is_text = as_strings(sentence, "words")
        if is_text and not tokenized:
            words = split_words(words[0], split_hyphens="HYPH" in self._text_preprocessor().tokenizer.symbol_ids)
        elif not is_text and (bad := [word for word in words if len(split_at_spaces(word)) != 1]):
            raise CorpusError(f"A word cannot be empty or hold a space, but one is {bad[0]!r}.")
        return " ".join(words)

    def translate(self, text: Any, **options: Any) -> Any:
        """`parse`, as Penn brackets."""
        options.pop("split_sentences", None)  # a line is always one sentence
        trees = self.parse(text, **options)
        return str(trees) if isinstance(trees, Tree) else [str(tree) for tree in trees]

    def generate(self, inputs: Any, max_length: int | None = None, *_: Any, **__: Any) -> Any:
        """The same as `translate`."""
        if self.sampler is not None or max_length is not None:
            raise ConfigError("A sampler or a max_length would break the trees; a parser takes neither.")
        return self.translate(inputs.get("encoder_text") if isinstance(inputs, Mapping) else inputs)

    def attention(self, source: str, target: Any = None) -> Attention:
        """As a `Translator`'s. With a tree as the target, the source is its words between spaces."""
        lines, single = self.spaced_words(source, tokenized=target is not None)
        _check_word_counts(lines)
        return super().attention(lines[0] if single else source, target)

    def hidden_states(self, source: str, target: Any = None) -> HiddenStates:
        """As a `Translator`'s, of the words that `attention` reads."""
        lines, single = self.spaced_words(source, tokenized=target is not None)
        _check_word_counts(lines)
        return super().hidden_states(lines[0] if single else source, target)

    def search(self, lines: Any, *arguments: Any, **options: Any) -> Any:
        """As a `Translator`'s. A line is words between spaces, and a hypothesis's text is a tree in brackets."""
        return super().search(_checked(lines, options), *arguments, **options)

    def sample(self, lines: Any, *arguments: Any, **options: Any) -> Any:
        """As `search`, with trees that are drawn at random."""
        return super().sample(_checked(lines, options), *arguments, **options)

    def _for_translators(self, *_: Any, **__: Any) -> Any:
        raise ConfigError("align, explain and alternatives are for translators; a parser has search and attention.")

    align = explain = alternatives = _for_translators


def _checked(lines: Any, options: dict[str, Any]) -> Any:
    for name in ("prefix", "min_length", "max_length", "no_repeat_ngram_size"):
        if options.get(name):
            raise ConfigError(f"A {name} would break the trees; a parser takes none.")
    strings, single = as_strings(lines, "lines")
    _check_word_counts(strings)
    return strings[0] if single else strings


def _check_word_counts(lines: list[str]) -> None:
    if (longest := max((len(split_at_spaces(line)) for line in lines), default=0)) > MAX_WORDS:
        raise CorpusError(f"A sentence has {longest:,} words, and a parser takes {MAX_WORDS:,}; give one a line.")
