"""A model whose answers a test can foresee, and whose work it can hold up and count."""

import string
import threading

import numpy as np

from tests.support.models import SMALL, SOURCES, TARGETS
from zoo.decoding.engine import Finished
from zoo.models import Preprocessor, Recipe
from zoo.models.translator import Translating
from zoo.settings.architecture import Architecture
from zoo.settings.framing import LANGUAGE, Framing
from zoo.tokenizers import SubwordTokenizer
from zoo.tokenizers.language_tags import code_of


class Echo(Translating):
    """Between English, German and French it answers "Hi." with "de: Hi.". With `tags` it takes those, as NLLB does."""

    def __init__(self, tags=()):
        tokenizer = SubwordTokenizer()
        tokenizer.learn([*SOURCES, *TARGETS, f"{string.ascii_letters} {string.digits} .,:?'ü"], vocabulary_size=360)
        self.recipe = Recipe(source_language="mul", target_language="mul")
        if tags:
            tokenizer.add_control_tokens(tags)
            self.preprocessor = Preprocessor(tokenizer, framing=Framing(source_start=LANGUAGE, target_start=LANGUAGE))
        else:
            self.preprocessor = Preprocessor(tokenizer)
            self.preprocessor.add_languages(["en", "de", "fr"], ["de", "en", "fr"])
        self._engine = _EchoEngine(tokenizer)
        self.may_search, self.searched = self._engine.may_search, self._engine.searched

    def engine(self):
        return self._engine


class _EchoEngine:
    architecture, length_limit = Architecture(**SMALL), None

    def __init__(self, tokenizer):
        self.tokenizer, self.searched, self.may_search = tokenizer, [], threading.Event()
        self.may_search.set()

    def check_lengths(self, source, target):
        pass

    def search(self, requests, recipe, n_best):
        lines = self.tokenizer.decode([request.source[1:-1] for request in requests])
        self.searched += [line.strip() for line in lines]
        self.may_search.wait()
        return [self._hypotheses(request, line.strip())[:n_best] for request, line in zip(requests, lines, strict=True)]

    def _hypotheses(self, request, line):
        tag = self.tokenizer.id_to_token((request.start.ids or request.source)[0])
        best = f"{code_of(tag).replace('_', '-')}: {line}"  # a tag itself would be taken out of the text
        texts = [best, f"{best[:-1]}\u202f{best[-1]}", f"Or {best}", f"Or else {best}"]
        return [Finished([*ids, self.tokenizer.end_token_id], 0.0, 0.0) for ids in self.tokenizer.encode(texts)]

    def log_probs(self, sources, targets):
        return [np.zeros(len(target)) for target in targets]

    def alignment_weights(self, sources, targets):
        """Both sides end with the same tokens."""
        sizes = zip(map(len, sources), map(len, targets), strict=True)
        return [np.eye(target - 1, source, source - target) + 1e-6 for source, target in sizes]
