import io
import zipfile
from datetime import date

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.ingest.office import saved, workbook
from tests.ingest.reading import cited, document
from twinseek import limits
from twinseek.errors import InvalidInput, LimitExceeded


def fill(table, rows):
    for row, cells in enumerate(rows):
        for column, text in enumerate(cells):
            table.cell(row, column).text = text


def test_a_word_document_has_its_headings_tables_and_accepted_changes():
    file = docx.Document()
    file.sections[0].header.paragraphs[0].text = "Confidential"
    file.add_heading("Policy", 0)
    file.add_heading("Leave", 1)
    edited = file.add_paragraph("You get ")._p
    edited.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>20</w:delText></w:r></w:del>"))
    edited.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>25</w:t></w:r></w:ins>"))
    fill(file.add_table(2, 2), [["Kind", "Days"], ["Sick", "10"]])
    file.add_paragraph().add_run("Notice").bold = True
    file.add_paragraph("Ask a week ahead.")
    assert cited("hr.docx", saved(file)) == [
        ("hr.docx › Policy › Leave", "Policy Leave You get 25"),
        ("hr.docx › Policy › Leave", "Kind: Sick | Days: 10"),
        ("hr.docx › Policy › Leave › Notice", "Notice Ask a week ahead."),
    ]


def test_a_deck_is_cited_by_slide_with_its_notes_tables_and_charts():
    deck = pptx.Presentation()
    first, second = (deck.slides.add_slide(deck.slide_layouts[layout]) for layout in (1, 5))
    first.shapes.title.text, first.placeholders[1].text = "Plan", "Ship in May"
    first.notes_slide.notes_text_frame.text = "Mention the risk"
    data = CategoryChartData()
    data.categories = ["Kettles"]
    data.add_series("Sold", [3])
    first.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 99, 99, data)
    second.shapes.title.text = "Costs"
    fill(second.shapes.add_table(2, 2, 0, 0, 99, 99).table, [["Part", "Euro"], ["Lid", "4"]])
    assert cited("q.pptx", saved(deck)) == [
        ("q.pptx slide 1 › Plan", "Plan Ship in May Sold Kettles Mention the risk"),
        ("q.pptx slide 2 › Costs", "Costs Part: Lid | Euro: 4"),
    ]


def test_a_workbook_is_cited_by_sheet_and_row():
    rows = [[], [None, "Price list"], [None, "sku", "price", "since"], [None, "00123", 0, date(2026, 3, 1)]]
    book = workbook(Parts=rows, Empty=[], Old=[["sku", "price"], ["A1", 1]])
    book["Old"].sheet_state = "hidden"
    assert cited("p.xlsx", saved(book)) == [
        ("p.xlsx sheet Parts row 2", "Price list"),
        ("p.xlsx sheet Parts row 4", "sku: 00123 | price: 0 | since: 2026-03-01"),
    ]


@pytest.mark.parametrize("name", ["a.docx", "a.pptx", "a.xlsx"])
def test_a_broken_encrypted_or_swollen_file_is_refused(name, monkeypatch):
    with pytest.raises(InvalidInput, match="damaged"):
        document(name, b"PK cut short")
    with pytest.raises(InvalidInput, match="encrypted"):
        document(name, b"\xd0\xcf\x11\xe0" + bytes(600))
    monkeypatch.setattr(limits, "EXPANDED_BYTES", 100_000)
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("part.xml", bytes(200_000))
    with pytest.raises(LimitExceeded, match="unpacked"):
        document(name, stream.getvalue())


def test_a_sheet_that_spans_billions_of_cells_is_refused():
    book = workbook(Sheet=[["a"]])
    book["Sheet"]["XFD1048576"] = "b"
    with pytest.raises(InvalidInput, match="too large"):
        document("a.xlsx", saved(book))
