import types

import pytest

from zoo.errors import ZooWarning
from zoo.text.gaps import restore_letters

pytestmark = pytest.mark.any_backend


def restore(source, translation, language):
    """With a model that lacks what T5 does, and likes "ê" and "ö" best."""
    model = types.SimpleNamespace(
        writes=lambda character: character in "äöüéèêàçÉÎ" or (character.isascii() and character not in "{}"),
        target_language=lambda _: language,
        log_probs=lambda _, texts: [sum(map(text.count, "êö")) for text in texts],
    )
    return restore_letters([source], [translation.replace("?", "\ufffd")], model)[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("source", "translation", "language", "expected"),
    [
        ("", "?rzte und EU-?mter in ?sterreich, ?VP", "de", "Ärzte und EU-Ämter in Österreich, ÖVP"),
        ("", "? No?l, ?tre na?f a du c?ur", "fr", "À Noël, Être naïf a du cœur"),
        ("Dvořák's doctors, Čapek", "?apek, ?rzte von Dvo?ks", "de", "Čapek, Ärzte von Dvořáks"),
        ("Hi {user} → oil", "Hallo ?nutzer? ? ?l", "de", "Hallo {nutzer} → Öl"),
    ],
)
def test_gaps_are_filled_from_the_source_or_the_language(source, translation, language, expected):
    assert restore(source, translation, language) == expected


def test_a_gap_that_cannot_be_filled_is_marked_and_warned_of():
    with pytest.warns(ZooWarning, match="no token for a character in 'die Pe.a'"):
        assert restore("the club", "die Pe?a", "de") == "die Pe\ufffda"
