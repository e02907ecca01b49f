"""Small PDF and Office files, written by the libraries that people write them with."""

import io

import openpyxl
from fpdf import FPDF


def saved(file):
    stream = io.BytesIO()
    file.save(stream)
    return stream.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def pdf(*pages, password=None):
    """A page is a list of `(x, y, size, text)`, in points from the top left, or a picture among them."""
    file = FPDF(unit="pt")
    if password:
        file.set_encryption(owner_password="owner", user_password=password)
    for page in pages:
        file.add_page()
        for item in page:
            if isinstance(item, tuple):
                x, y, size, text = item
                file.set_font("helvetica", size=size)
                file.text(x, y, text)
            else:
                file.image(item, 0, 0, file.w, file.h)
    return bytes(file.output())
