import pytest
from PIL import Image

from tests.ingest.office import pdf
from tests.ingest.reading import cited, defined, document
from twinseek.errors import InvalidInput, LimitExceeded
from twinseek.ingest.readers import pdf as reader

PICTURE = Image.new("L", (20, 20))


def test_passages_cite_their_page_and_heading_without_running_headers():
    def page(number, *lines):
        return [(72, 40, 9, "Acme handbook"), *lines, (280, 810, 9, f"Page {number} of 3")]

    file = pdf(
        page(1, (72, 120, 18, "Returns"), (72, 150, 10, "Send it back within thirty days of its delivery.")),
        page(2, (72, 120, 10, "A refund then takes about five working days.")),
        page(3, (72, 120, 18, "Shipping"), (72, 150, 10, "Parcels leave the warehouse on the same day.")),
    )
    assert cited("faq.pdf", file) == [
        ("faq.pdf p. 1", "Acme handbook"),
        ("faq.pdf p. 1 › Returns", "Returns Send it back within thirty days of its delivery."),
        ("faq.pdf p. 2 › Returns", "A refund then takes about five working days."),
        ("faq.pdf p. 3 › Shipping", "Shipping Parcels leave the warehouse on the same day."),
    ]


def test_terms_are_told_by_their_hanging_indent():
    lines = [(72, 120, "PIPESTATUS"), (130, 132, "The status of each command.")]
    lines += [(72, 144, "PPID"), (130, 144, "The parent of the shell, which"), (130, 156, "cannot be set.")]
    lines += [(72, 168, "UID"), (130, 168, "The user."), (72, 200, "Other names are free.")]
    assert defined("sh.pdf", pdf([(x, y, 10, text) for x, y, text in lines])) == {
        "PIPESTATUS": "PIPESTATUS The status of each command.",
        "PPID": "PPID The parent of the shell, which cannot be set.",
        "UID": "UID The user.",
    }


def test_contents_are_dropped_and_a_price_list_is_not():
    def dotted(*numbers):
        return [(72, 200 + 20 * at, 10, f"Item {'.' * 30} {number}") for at, number in enumerate(numbers)]

    text = document("a.pdf", pdf(dotted(1, 2, 2), dotted(40, 12, 99))).text
    assert text.split() == ["Item", "…", "40", "Item", "…", "12", "Item", "…", "99"]


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (lambda: pdf([(72, 120, 10, "Secret")], password="open"), "encrypted"),
        (lambda: pdf([PICTURE]), "scanned"),
        (lambda: pdf(*[[PICTURE, (72, 800, 8, f"Scanned with a phone {n}")] for n in range(9)]), "scanned"),
        (lambda: pdf([(72, 120, 10, "Cut short")])[:200], "damaged"),
    ],
)
def test_a_file_without_readable_text_is_refused_with_the_cause(file, cause):
    with pytest.raises(InvalidInput, match=cause):
        document("a.pdf", file())


def test_too_many_pages_are_refused(monkeypatch):
    monkeypatch.setattr(reader, "MOST_PAGES", 1)
    with pytest.raises(LimitExceeded, match="2 pages"):
        document("a.pdf", pdf([], []))


def test_scanned_pages_among_others_are_named(new_index, cli, tmp_path):
    text, stamp = [(72, 220, 10, "Send it back within thirty days. " * 4)], (72, 800, 8, "Scanned with a phone")
    (folder := tmp_path / "docs").mkdir()
    (folder / "mixed.pdf").write_bytes(pdf(text, [PICTURE], [], [PICTURE, stamp], [PICTURE, *text]))
    (folder / "plain.pdf").write_bytes(pdf(text, []))
    index = new_index()
    assert (
        "mixed.pdf is incomplete: pages with a picture and no text are left out (2, 4)"
        in cli("sync", index.location, folder).stderr
    )
    hits = index.search("thirty", where={"scanned_pages": {"$exists": True}})
    assert {(hit.id, *hit.metadata["scanned_pages"]) for hit in hits} == {("docs/mixed.pdf", 2, 4)}
