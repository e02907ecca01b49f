"""What finds what, and what must hold for any text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz import KEYS, check_filter, check_text
from tests.samples import ids
from twinseek.analysis import words
from twinseek.analysis.analyzer import analyzer_for
from twinseek.analysis.lexicon import Lexicon
from twinseek.passages import Passage

FINDS = {
    "en": [
        ("router DCS-1100 manual", ["dcs1100", "DCS 1100", "dcs-1100", "ＤＣＳ－１１００", "1100"]),
        ("call fetchLedgerRow(id)", ["fetchledgerrow", "fetch_ledger_row", "ledger rows"]),
        ("net::ERR_CERT_INVALID", ["ERR_CERT_INVALID", "cert invalid"]),
        ("see /etc/nginx/nginx.conf.", ["nginx.conf", "/etc/nginx/nginx.conf"]),
        ("released in v2.10.1", ["2.10.1"]),
        ("costs 1,250,000 dollars", ["1250000"]),
        ("at 2026-03-01T10:00:00Z", ["2026-03-01"]),
        ("the café’s ﬁrst hy\u00adphen", ["cafe", "CAFÉ", "first", "hyphen"]),
        ("東京都の天気", ["東京", "天気"]),
        ("ภาษาไทยง่าย", ["ไทย"]),
        ("데이터베이스를 복구", ["데이터베이스"]),
    ],
    "de": [("die Häuser der Straße", ["Haus", "STRASSE"])],
    "ru": [("зелёные деревья", ["зеленый"])],
    "tr": [("İSTANBUL ılık", ["istanbul", "ILIK"])],
    "sw": [("vitabu vizuri", ["vitabu"])],
}


@pytest.mark.parametrize("language", FINDS)
def test_a_text_is_found_by_other_spellings(new_index, language):
    index = new_index([{"id": text, "text": text} for text, _ in FINDS[language]], language=language)
    for text, queries in FINDS[language]:
        for query in queries:
            hits = index.search(query)
            assert (ids(hits)[:1], hits.corrections) == ([text], {}), query
            assert hits.highlights(text)


@pytest.mark.parametrize("family", ["C C++ C#", "net .NET", "force --force", "1.5 15 1.5.1", "it IT", "a-1 a-11 a-1-1"])
def test_look_alikes_stay_apart(new_index, family):
    index = new_index([{"id": name, "text": f"we use {name} here"} for name in family.split()])
    for name in family.split()[1:]:
        assert index.search(name)[0].id == name


@given(st.from_regex(r"[(\[{<\"'`*]{0,2}[A-Za-z0-9][a-z]{0,6}[\"'`*>,.;:!?)\]}]{0,3}", fullmatch=True))
def test_the_short_cut_for_plain_words_changes_nothing(word):
    analyzer = analyzer_for("en")
    assert analyzer.tokens(word) == analyzer.tokens(word + "\u00ad")  # a soft hyphen is ignored, but is not plain


@given(st.text("abZY19_-./:\\@&+#$>'s,(|", max_size=12))
def test_the_patterns_for_ascii_agree_with_those_for_any_script(text):
    assert words._ASCII_UNIT.findall(text) == words.UNIT.findall(text)
    assert words._ASCII_PART.findall(text) == words._PART.findall(text)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.text("ab1 -.\n\t\0\u3000é中"), st.text(max_size=5)), min_size=1))
def test_analysis_in_bulk_gives_the_same_tokens(monkeypatch, texts):
    monkeypatch.setattr("twinseek.analysis.lexicon._WORTH_IT", 0)
    monkeypatch.setattr("twinseek.analysis.lexicon._MOST_WORDS", 2500)
    analyzer = analyzer_for("en")
    lexicon = Lexicon("en")
    for turn in range(4):
        passages = [Passage(text, heading=heading) for text, heading in texts]
        passages.append(Passage(" ".join(f"w{number}" for number in range(500 * turn, 1500 * turn))))
        tokens, counts = lexicon.tokens(passages)
        expected = list(map(analyzer.passage_tokens, passages))
        assert (tokens.tobytes(), (8 * counts).tolist()) == (b"".join(expected), list(map(len, expected)))


@given(st.text() | st.text('aB1_-./:+#"“ ’é\u0301中ก\0\n'), st.sampled_from(["en", "de", "zh"]))
def test_any_text_is_analysed(text, language):
    check_text(text, language)


_KEYS = st.sampled_from(KEYS)
_SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.dates().map(str) | st.datetimes()


@given(st.recursive(_SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=3)))
def test_any_filter_is_parsed_or_refused(where):
    check_filter(where)
