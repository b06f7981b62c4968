import pytest

from tests.support.stand_in_model import translate
from zoo.errors import CorpusError, ZooWarning
from zoo.text.glossary import as_glossary

pytestmark = pytest.mark.any_backend
TBX = """<?xml version="1.0"?>
<martif type="TBX"><text><body>
<termEntry><langSet xml:lang="en-US"><tig><term>ticket</term></tig><tig><term>trouble <hi>report</hi></term></tig>
</langSet><langSet xml:lang="fr"><tig><term>billet</term></tig></langSet>
<langSet xml:lang="de">
<tig><term>Karte</term><termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></tig>
<tig><term>Vorgang</term></tig>
<tig><term>Störung</term><termNote type="administrativeStatus">preferredTerm-admn-sts</termNote></tig>
</langSet></termEntry>
<termEntry><langSet xml:lang="en"><tig><term>server</term></tig></langSet></termEntry>
</body></text></martif>"""


def found(glossary, text):
    return [(text[start:end], target) for start, end, target in as_glossary(glossary, "en", "de").find(text)]


def test_whole_words_longest_first_and_capitals():
    glossary = {"data": "Daten", "big data": "Massendaten", "data base server": "Datenbankserver", "US": "USA"}
    glossary |= {"apple": "Apfel", "Apple": "Apple", "C++": "C++", "user's café": "Café"}
    assert found(glossary, "Big data, databases, a big data base server") == [
        ("Big data", "Massendaten"),
        ("data base server", "Datenbankserver"),
    ]
    assert found(glossary, "Tell us: US apple, Apple, APPLE") == [
        ("US", "USA"),
        ("apple", "Apfel"),
        ("Apple", "Apple"),
        ("APPLE", "Apple"),
    ]
    assert found({"can": "Dose"}, "I can't open the can's lid") == [("can", "Dose")]
    assert found(glossary, "C or C++ at the user’s cafe\u0301") == [("C++", "C++"), ("user’s cafe\u0301", "Café")]


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("a.tsv", "# ours\n# server\tRechner\nticket\tStörung\n\ntrouble  report\tStörung\nticket\tStörung", "utf-8"),
        ("a.txt", "source\ttarget\r\nticket\tStörung\r\ntrouble report\tStörung\r\n", "utf-16"),
        (
            "a.csv",
            'German;French;English;Note\nStörung;;ticket;"a; b"\n;billet;server\nStörung;;trouble report;',
            "utf-8-sig",
        ),
        ("a.csv", "term,translation\nticket, Störung\ntrouble report,Störung\n", "utf-8"),
        ("a.tbx", TBX, "utf-8"),
    ],
)
def test_every_format_gives_the_same_terms(name, content, encoding, tmp_path):
    (tmp_path / name).write_bytes(content.encode(encoding))
    text = "The source term of a ticket is a trouble report on the server."
    assert found(tmp_path / name, text) == [("ticket", "Störung"), ("trouble report", "Störung")]


def test_a_real_term_base(data):
    path = data / "documents/astronomy.tbx"
    assert [term.target for term in as_glossary(path, "en", "es").find("A galactic cluster, a black hole")] == [
        "cúmulo abierto",
        "agujero negro",
    ]
    with pytest.raises(CorpusError, match="has terms in en, es, zu, but the model translates en to de"):
        as_glossary(path, "en", "de")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tb\nticket\tKarte\nticket\tStörung\n", "line 3: 'ticket' is 'Störung', but 'Karte' in .*line 2"),
        ("ticket\tKarte\nserver\n", "line 2: expected a term and its translation"),
        ("ticket\tKarte\nserver\t\n", "line 2: a term and its translation must each have"),
        ("ticket\tKarte\tbillet\n", "line 1: .* a header must name the two"),
        ("en\tfr\nticket\tbillet\n", "line 1: the header must have one column for en and one for de"),
        ("\n", "has no terms"),
        (TBX.replace("</tig>", "", 1), "not well-formed XML: .* line 4"),
        (
            TBX.replace(
                "server</term></tig></langSet>",
                "ticket</term></tig></langSet><langSet xml:lang='de'><tig><term>X</term></tig></langSet>",
            ),
            "line 10: 'ticket' is 'X'",
        ),
        ("<?xml version='1.0'?><!DOCTYPE a [<!ENTITY b 'c'>]><tbx>&b;</tbx>", "declares XML entities"),
    ],
)
def test_a_faulty_file_is_named_with_its_line(content, message, tmp_path):
    (tmp_path / "terms").write_text(content, "utf-8")
    with pytest.raises(CorpusError, match=message):
        found(tmp_path / "terms", "")


def test_a_changed_glossary_is_read_anew(tmp_path):
    terms = {"a": "b"}
    for target in ("Karte", "Störung"):
        (tmp_path / "terms").write_text(f"ticket\t{target}", "utf-8")
        terms["ticket"] = target
        assert found(tmp_path / "terms", "ticket") == found(terms, "ticket") == [("ticket", target)]
    with pytest.raises(CorpusError, match="maps text to text, but has 'a': None"):
        found({"a": None}, "")


@pytest.mark.parametrize(
    ("text", "outputs", "expected"),
    [
        ("no such word", {"no such word": "kein solches Wort"}, "kein solches Wort"),
        ("of the ticket", {"of the ticket": "eines des vorgangs"}, "eines des Vorgangs"),
        ("a ticket", {"a ticket": "eine Karte", "a Vorgang": "ein Vorgang"}, "ein Vorgang"),
        (
            "ticket or ticket",
            {"ticket or ticket": "Vorgang oder Karte", "ticket or Vorgang": "Karte oder Karte"},
            "Vorgang oder Vorgang",
        ),
        (
            "ticket or case",
            {"ticket or case": "Karte oder Vorgang", "Vorgang or case": "Vorgang oder Vorgang"},
            "Vorgang oder Vorgang",
        ),
        ("Open it", {"Open it": "Öffne es", "Offen it": "offen es"}, "offen es"),
        ("see {ticket} and user_id", {"see Tom and John": "siehe Tom und John"}, "siehe {ticket} und Kennung"),
        (
            "pay {name}, 24/7",
            {"pay Tom, 24/7": "zahle Tom, 24/7", "pay Tom, immer": "zahle Tom, immer"},
            "zahle {name}, immer",
        ),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_term_is_kept_or_written_into_the_source_or_put_in_place(text, outputs, expected):
    glossary = {"ticket": "Vorgang", "open": "offen", "user_id": "Kennung", "tom": "Kater", "24/7": "immer"}
    assert translate(text, outputs.__getitem__, glossary=glossary) == expected


def test_a_term_whose_word_the_model_drops_is_warned_of():
    with pytest.warns(ZooWarning, match="no place for the glossary's 'Vorgang'"):
        assert translate("Anna has a ticket", lambda line: "Anna", glossary={"ticket": "Vorgang"}) == "Anna"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<td>user_id</td>", "<td>Kennung</td>"),
        ("We like .NET a lot", "We like Dotnet a lot"),
        ("our Terms &amp; Conditions apply", "our AGB apply"),
        ("<b>in research only</b>", "<b>in F&amp;E only</b>"),
        ("in research only", "in F&E only"),
    ],
)
def test_terms_in_markup(text, expected):
    glossary = {"user_id": "Kennung", ".NET": "Dotnet", "Terms & Conditions": "AGB", "research": "F&E"}
    assert translate(text, lambda line: line, glossary=glossary) == expected


def test_a_longer_word_is_a_compound_only_if_it_translates_more_than_the_term(tiny):
    assert tiny.translate("I see the station.", glossary={"station": "Bahn"}).endswith(" Bahn.")
    assert tiny.translate("I see the train station.", glossary={"train": "Bahn"}).endswith(" Bahnhof.")


def test_a_term_bases_usual_region_comes_first_and_an_entry_is_no_header(tmp_path):
    sets = [("en", "bike", ""), ("de-CH", "Velo", ""), ("de-DE", "Rad", "Deprecated"), ("de-DE", "Fahrrad", "")]
    entry = "".join(
        f'<langSet lang="{code}"><tig><term>{term}</term><descrip type="Status">{status}</descrip></tig></langSet>'
        for code, term, status in sets
    )
    (tmp_path / "a.tbx").write_text(f"<martif><termEntry>{entry}</termEntry></martif>")
    assert found(tmp_path / "a.tbx", "bike") == [("bike", "Fahrrad")]
    (tmp_path / "a.tsv").write_text("bike\tRad\nsource\tZiel\n")
    assert found(tmp_path / "a.tsv", "bike source") == [("bike", "Rad"), ("source", "Ziel")]
    (tmp_path / "a.tsv").write_bytes("bike\tRäder\n".encode("cp1252"))
    with pytest.raises(CorpusError, match=r"line 1: .* save it as UTF-8\.$"):
        found(tmp_path / "a.tsv", "")
