import gzip
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.corpora.treebank import read_trees
from zoo.data import read_corpus
from zoo.errors import CorpusError
from zoo.tokenizers.words import split_words
from zoo.trees import Tree

pytestmark = pytest.mark.any_backend
BODY = "(S (NP-SBJ=2 (NNS Mice) (-LRB- -LRB-) (NN f-LRB-x-RRB-)) (VP (VBD ran) (S (NP-1 (-NONE- *)))))"
SIMPLE = "(TOP (S (NP (NNS Mice) (-LRB- -LRB-) (NN f-LRB-x-RRB-)) (VP (VBD ran))))"


@pytest.mark.parametrize("root", ["{}", "( {} )", "({})", "(ROOT {})", "(TOP {})", "(\n{}\n)", "*x* notice\n\n( {} )"])
@pytest.mark.parametrize("space", [" ", "\n\t  "])
def test_each_layout_gives_the_same_trees(root, space, tmp_path):
    (tmp_path / "trees").write_text((root.format(BODY.replace(" (", f"{space}(")) + "\n") * 2)
    sources, targets = read_corpus(tmp_path / "trees")
    assert sources == ["Mice ( f(x) ran"] * 2
    assert [str(Tree.from_string(tree).simplified()) for tree in targets] == [SIMPLE] * 2


def test_a_folder_is_read_in_order_at_any_depth(tmp_path):
    (tmp_path / "01").mkdir()
    (tmp_path / "01/b.mrg.gz").write_bytes(gzip.compress(b"(X (NN b))"))
    (tmp_path / "00.MRG").write_text("(X (NN a))")
    (tmp_path / "README").write_text("No trees (at all).")
    with pytest.warns(UserWarning, match="such as README"):
        assert read_corpus(tmp_path).sources == ["a", "b"]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("( (S (NN a) )\n( (S (NN b)) )", r"line 2: the tree that begins here lacks 1 '\)'"),
        ("(S (NN a)\n(S (NN b))", r"line 2: the tree that begins here lacks 1 '\)'"),
        ("(S (NN a)))", r"line 2: '\)' stands outside"),
        ("(S\n (NN a b))", "line 3: the word 'b' has no part of speech.*began on line 2"),
        ("(S (NN a) (NP))", r"line 2: \(NP\) holds nothing"),
        ("(S " * 5000, "line 2: the tree is more than 200 brackets deep"),
    ],
    ids=range(6),
)
def test_a_broken_tree_is_named_by_file_and_line(second, message, tmp_path):
    (tmp_path / "x.mrg").write_text(f"( (S (NN a)) )\n{second}\n")
    with pytest.raises(CorpusError, match=rf"x\.mrg, {message}"):
        read_corpus(tmp_path / "x.mrg")


@given(st.text("() \nAa-", max_size=30))
def test_any_text_is_a_tree_that_prints_back_or_an_error(text):
    try:
        tree = Tree.from_string(text)
    except CorpusError:
        return
    assert Tree.from_string(str(tree)) == tree


@pytest.mark.parametrize(("split", "count"), [("train", 18_951), ("dev", 2780), ("test", 4882)])
def test_every_craft_tree_survives_the_trip_to_a_sequence(split, count, data):
    path = data / f"craft/{split}.mrg.gz"
    lines = gzip.decompress(path.read_bytes()).decode().split("\n")[:-1]
    assert len(lines) == count
    for line, tree in zip(lines, read_trees(path), strict=True):
        simple = tree.simplified()
        back = Tree.from_symbols(simple.symbols(), simple.words())
        assert back == simple
        leaves = r"\((?!-NONE-)[^ ()]+ [^ ()]+\)"
        assert re.findall(leaves, str(back)) == re.findall(leaves, line)


def test_newer_treebanks_part_hyphens():
    sentence = 'The "wild-type" mice (Fig. 2, e.g. 1,000.5 g) can\'t see www.a.org/b-c.'
    words = 'The " wild - type " mice ( Fig. 2 , e.g. 1,000.5 g ) ca n\'t see www.a.org/b-c .'
    assert split_words(sentence, split_hyphens=True) == words.split()


@given(st.text(), st.booleans())
def test_splitting_words_loses_no_character(text, hyphens):
    assert "".join(split_words(text, split_hyphens=hyphens)) == re.sub(r"\s", "", text, flags=re.ASCII)
