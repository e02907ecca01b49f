"""A file as the passages that an index would hold."""

from textwrap import dedent

from twinseek.ingest.chunking import chunk
from twinseek.ingest.readers import read_document


def document(name, content):
    return read_document(dedent(content).lstrip("\n").encode() if isinstance(content, str) else content, name)


def passages(name, content, size=512):
    return chunk([document(name, content)], size, None)[0]


def cited(name, content):
    """Each passage's citation as it prints, and its text on one line."""
    return [(str(passage.citation), " ".join(passage.text.split())) for passage in passages(name, content)]


def defined(name, content):
    """The text of the first passage that defines each name."""
    return {key: " ".join(p.text.split()) for p in reversed(passages(name, content)) for key in p.names}
