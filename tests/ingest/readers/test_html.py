import pytest

from tests.ingest.reading import cited, defined, document, passages

MANUAL = """
    <html><head><title>20.5. Write Ahead Log</title><style>p {color: red}</style></head><body>
    <div class="navheader"><a href="a.html">Prev</a> Server Configuration <a href="b.html">Next</a></div>
    <div id="WAL"><h2>20.5. Write Ahead Log</h2>
    <div class="toc"><dl><dt><a href="#CHECKPOINTS">Checkpoints</a></dt></dl></div>
    <p>These settings tune the log.</p><script>track()</script>
    <div id="CHECKPOINTS"><h3>20.5.2. Checkpoints</h3><p>Two limits apply.</p><dl>
      <dt id="MAX"><code>max_wal_size</code> (<code>integer</code>)</dt>
      <dd><p>The most to keep.</p><div class="note"><h3>Note</h3><p>It is soft.</p></div></dd>
      <dt>-O</dt><dt>--no-owner</dt><dd>Sets no owner.</dd>
    </dl><p>See also the glossary.</p></div></div>
    <footer>Copyright</footer></body></html>
"""


def test_a_manual_page_is_its_sections_and_definitions_without_navigation():
    assert cited("wal.html", MANUAL) == [
        ("wal.html#WAL › Write Ahead Log", "20.5. Write Ahead Log These settings tune the log."),
        ("wal.html#CHECKPOINTS › Checkpoints", "20.5.2. Checkpoints Two limits apply."),
        ("wal.html#MAX › Checkpoints", "max_wal_size (integer) The most to keep. Note It is soft."),
        ("wal.html#CHECKPOINTS › Checkpoints", "-O --no-owner Sets no owner."),
        ("wal.html#CHECKPOINTS › Checkpoints", "See also the glossary."),
    ]
    assert passages("wal.html", MANUAL)[2].heading == "Write Ahead Log › Checkpoints"
    assert {"max_wal_size", "-O", "--no-owner"} <= defined("wal.html", MANUAL).keys()


def test_a_row_carries_its_header_and_the_cells_that_span_it():
    page = """<table><thead><tr><th>Code<th>Name<th>Class</thead>
        <tr id="u"><td>23505<td>unique_violation<td rowspan=2>Integrity <tr><td>23514<td>check_violation</table>"""
    assert cited("e.html", page) == [
        ("e.html#u", "Code: 23505 | Name: unique_violation | Class: Integrity"),
        ("e.html", "Code: 23514 | Name: check_violation | Class: Integrity"),
    ]


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<div>Menu</div><main><p>Body</p></main>", "Body"),
        ('<script src="a.js"/><p>Body</p>', "Body"),
        ('<ul class="docnav"><li><a href="a">Prev</a><li>The Long Name of the Handbook</ul><p>Body', "Body"),
        ('<div class="sidebar"><p>Body</p></div>', "Body"),
        ("<table><tr><td><h2>Body</h2><td><p>text</table>", "Body\n\ntext"),
        ("<p>caf&eacute;<br>H<sub>2</sub>O", "café\nH2O"),
        ("<pre>if a:\n    b &lt; c</pre>", "```\nif a:\n    b < c\n```"),
        ("<div>" * 5000 + "Body", "Body"),
    ],
    ids=lambda value: value[:20],
)
def test_the_text_is_what_a_reader_would_call_content(page, text):
    assert document("a.html", page).text.strip() == text


def test_a_declared_encoding_is_followed():
    assert document("a.html", '<meta charset="windows-1251"><p>Да</p>'.encode("cp1251")).text.strip() == "Да"
