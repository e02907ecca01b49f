import pytest

from tests.ingest.reading import cited, defined, passages

REFERENCE = """
    ======
    Kettle
    ======

    .. module:: kettle
    .. toctree::

       other

    Boiling
    -------

    Example::

       Not a heading
       -------------

    .. class:: Pot(litres)

       Holds water.

       .. method:: boil()
                   simmer()

          Heats it.

    timeout
        How long to wait.
"""


def test_restructuredtext_is_cited_by_lines():
    assert cited("k.rst", REFERENCE) == [
        ("k.rst lines 1–5 › Kettle", "Kettle .. module:: kettle"),
        ("k.rst lines 10–16 › Kettle › Boiling", "Boiling Example:: Not a heading -------------"),
        ("k.rst lines 18–20 › Kettle › Boiling", ".. class:: Pot(litres) Holds water."),
        ("k.rst lines 22–25 › Kettle › Boiling › kettle.Pot", ".. method:: boil() simmer() Heats it."),
        ("k.rst lines 27–28 › Kettle › Boiling", "timeout How long to wait."),
    ]


def test_a_definition_carries_the_full_names_that_its_text_lacks():
    method = passages("k.rst", REFERENCE)[3]
    assert method.heading == "Kettle › Boiling › kettle.Pot › kettle.Pot.boil, kettle.Pot.simmer"


def test_a_class_may_have_the_name_of_its_module():
    assert "time.time.now" in defined("t.rst", ".. module:: time\n\n.. method:: time.now()\n\n   Now.")


@pytest.mark.parametrize(
    ("table", "lines"),
    [
        (
            "+----+---+\n| id |use|\n+====+===+\n| A1 | a |\n|    | b |\n+----+---+\n| B2 | c |\n+----+---+",
            (4, 7),
        ),
        ("+----+-----+\n| id | use |\n+----+-----+\n| A1 | a b |\n| B2 | c   |\n+----+-----+", (4, 5)),
        ("==  ===\nid  use\n==  ===\nA1  a\n    b\nB2  c\n==  ===", (4, 6)),
    ],
)
def test_a_row_of_a_drawn_table_carries_its_header(table, lines):
    assert cited("t.rst", table) == [
        (f"t.rst line {lines[0]}", "id: A1 | use: a b"),
        (f"t.rst line {lines[1]}", "id: B2 | use: c"),
    ]


def test_a_drawn_table_without_a_header_stays_as_written():
    assert cited("t.rst", "==  ==\nA1  a\nB2  b\n==  ==") == [("t.rst lines 1–4", "== == A1 a B2 b == ==")]


def test_asciidoc_terms_share_a_definition_that_goes_on_after_a_plus():
    names = defined("git.txt", "OPTIONS\n-------\n-a::\n--all::\n\tStage all.\n+\nEven deleted.\n\n-q::\n\tQuiet.")
    assert names["--all"] == "OPTIONS -a:: --all:: Stage all. + Even deleted."
    assert names["-q"] == "-q:: Quiet."


@pytest.mark.parametrize(
    ("name", "outer", "inner"),
    [
        ("a.adoc", "= Top", "== Part"),
        ("a.txt", "# Top", "## Part"),
        ("a.org", "* Top", "** Part"),
        ("a.pod", "=head1 Top", "=item Part"),
        ("a.tex", r"\section{Top}", r"\subsection*{Part}"),
    ],
)
def test_marked_headings_nest(name, outer, inner):
    assert passages(name, f"{outer}\n\none\n\n{inner}\n\ntwo")[1].citation.headings == ("Top", "Part")


def test_the_pieces_of_a_long_text_cite_their_own_lines():
    lines = [f"Line {number} says a little." for number in range(1, 200)]
    pieces = passages("a.txt", "\n".join(lines), size=64)
    assert len(pieces) > 10
    for piece in pieces:
        first, last = piece.citation.lines
        assert piece.text.split("\n") == lines[first - 1 : last]
