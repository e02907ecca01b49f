"""Turn a file into one document with sections. Each module here reads one format."""

from importlib import import_module

from ...documents import Document, as_document
from ...errors import InvalidInput, TwinseekError

READERS_VERSION = 1  # raising it makes the next sync read every file again
SCANNED_PAGES = "scanned_pages"  # in a PDF's metadata: the numbers of those that have a picture and no text

_SUFFIXES = {
    "markdown": "md markdown mdx mdown qmd rmd",
    "text": "txt text rst rest adoc asciidoc org pod tex log srt vtt",
    "html": "html htm xhtml",
    "pdf": "pdf",
    "word": "docx",
    "slides": "pptx",
    "workbook": "xlsx xlsm xls ods",
    "csv": "csv tsv tab",
    "json": "json jsonl ndjson",
    "code": "py pyi js mjs cjs jsx ts tsx vue svelte java kt kts scala groovy gradle c h cc cpp cxx hh hpp cu m cs fs "
    "go rs zig swift dart rb php pl pm lua r jl ex exs erl hs ml clj sh bash zsh ps1 bat sql proto graphql tf "
    "cmake css scss xml yaml yml toml ini cfg conf",
}
# Keys, `.env` files and other places for secrets are absent on purpose.
_BY_SUFFIX = {suffix: reader for reader, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_BY_NAME = dict.fromkeys(("readme", "license", "licence", "changelog", "news", "makefile", "dockerfile"), "text")


def reader_for(path: str) -> str | None:
    """The module that reads this file."""
    _, dot, suffix = path.rpartition("/")[2].lower().rpartition(".")
    return (_BY_SUFFIX if dot else _BY_NAME).get(suffix)


def read_document(data: bytes, path: str) -> Document:
    """The document in a file's bytes, with `path` as its id and in its citations. An unknown type is read as text."""
    reader = import_module(f".{reader_for(path) or 'text'}", __name__)
    try:
        return as_document(reader.read(data, path) if data else Document(path))
    except TwinseekError:
        raise
    except Exception as error:  # each parser has errors of its own for a damaged file
        raise InvalidInput(f"it is damaged ({type(error).__name__}: {error!s:.200}); save it anew") from error
