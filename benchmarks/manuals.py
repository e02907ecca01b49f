"""How often default search puts a name's definition first, in two whole manuals.

    apt-get download postgresql-doc-15 python3.11-doc
    for package in *.deb; do dpkg-deb -x $package DATA; done
    python -m benchmarks.manuals DATA

What is defined where comes from each manual's own anchors, never from twinseek's readers.
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from twinseek import Index

from .cached import CACHE, CachedEmbedder
from .sets import GRANITE

_PARAMETER = re.compile(r'<dt id="(GUC-[^"]+)">(?:(?!</dt>).)*?<code class="varname">([\w.]+)</code>', re.DOTALL)
_SIGNATURES = re.compile(r"(?m)^( *)\.\. (?!note|version|index|seealso|deprecated)[\w:]+:: .+(?:\n\1 {7,}\S.*)*")


class PostgreSQL:
    """The HTML manual. Its names are all the server's parameters."""

    def __init__(self, data):
        self.folder = data / "usr/share/doc/postgresql-doc-15/html"
        self.places = defaultdict(set)
        for page in sorted(self.folder.glob("*.html")):
            for anchor, name in _PARAMETER.findall(page.read_text()):
                self.places[name].add((page.name, anchor))

    def defines(self, hit, name):
        return (hit.citation.path, hit.citation.anchor) in self.places[name] and f"{name} (" in hit.text

    def samples(self):
        """Queries as people type them, each with the rank that it must reach and a test of the wanted hit."""
        return [
            ("max_wal_size", 1, lambda hit: self.defines(hit, "max_wal_size")),
            ("max wal size", 1, lambda hit: self.defines(hit, "max_wal_size")),
            ("chekpoint_timeout", 1, lambda hit: self.defines(hit, "checkpoint_timeout")),
            ("23505", 1, lambda hit: hit.citation.path == "errcodes-appendix.html" and "23505" in hit.text),
            ("--no-owner", 1, lambda hit: re.search(r"(?m)^--no-owner$", hit.text)),
            ("why does my insert complain about a duplicate", 3, lambda hit: _is_about_unique_violations(hit.text)),
        ]


def _is_about_unique_violations(text):
    return re.search(r"(?i)unique(ness)?[ _](constraint )?violation|violat(es|ion of) (a )?unique", text)


class Python:
    """The reStructuredText sources. Its names are the ids that Sphinx gave to definitions, in full: `os.path.join`."""

    def __init__(self, data):
        html = data / "usr/share/doc/python3.11/html"
        self.folder = html / "_sources"
        self.places = defaultdict(set)
        for source in sorted(self.folder.rglob("*.rst.txt")):
            path = source.relative_to(self.folder).as_posix()
            if (page := html / path.replace(".rst.txt", ".html")).exists():
                for name, line in _signature_lines(source.read_text(), page.read_text()):
                    self.places[name].add((path, line))

    def defines(self, hit, name):
        first, last = hit.citation.lines
        return any(path == hit.citation.path and first <= line <= last for path, line in self.places[name])

    def samples(self):
        return []


def _signature_lines(source, page):
    """Each name that a built page defines, with its line in the source. Both hold signatures in the same order."""
    signatures = [
        (source.count("\n", 0, block.start()) + 1 + below, line.split("::", below == 0)[-1])
        for block in _SIGNATURES.finditer(source)
        for below, line in enumerate(block[0].split("\n"))
    ]
    done = 0
    for term in LexborHTMLParser(page).css("dt.sig.py, dt.sig.c"):
        if member := term.css_first(".sig-name"):
            form = re.compile(rf"[^(=]*\b{re.escape(member.text())}\s*($|[(\[=])")
            found = next((at for at in range(done, len(signatures)) if form.match(signatures[at][1])), None)
            if found is not None:
                done = found + 1
                if term.id:
                    yield member.text() if term.id.startswith("c.") else term.id, signatures[found][0]


MANUALS = {"postgresql": PostgreSQL, "python": Python}


def open_manual(data, name, model=GRANITE):
    """The manual, and its index under default settings, which is kept between runs."""
    manual = MANUALS[name](Path(data))
    location = CACHE / "indexes" / model.replace("/", "--") / f"manual-{name}"
    index = Index(location, model=None if model == "none" else CachedEmbedder(model))
    print(index.sync(manual.folder, name=name), flush=True)
    return manual, index


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", help="the folder into which the packages were unpacked")
    parser.add_argument("manuals", nargs="*", default=list(MANUALS), help=" or ".join(MANUALS))
    parser.add_argument("--model", default=GRANITE, help="or 'none', for keywords alone")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="ask only for every Nth name")
    parser.add_argument("--misses", action="store_true", help="show what came first in place of each definition")
    options = parser.parse_intermixed_args()
    for title in options.manuals:
        manual, index = open_manual(options.data, title, options.model)
        with index:
            for query, wanted, fits in manual.samples():
                hits = index.search(query, k=20)
                rank = next((rank for rank, hit in enumerate(hits, 1) if fits(hit)), None)
                verdict = "ok  " if rank and rank <= wanted else "MISS"
                print(f"{verdict} {query!r}: rank {rank}, first is {hits[0].citation} {hits.corrections or ''}")
            names = sorted(manual.places)[:: options.every]
            firsts = 0
            for name, hits in zip(names, index.search_many(names, k=10), strict=True):
                rank = next((rank for rank, hit in enumerate(hits, 1) if manual.defines(hit, name)), None)
                firsts += rank == 1
                if rank != 1 and options.misses:
                    print(f"  {name}: rank {rank}, first is {hits[0].citation if hits else None}")
            print(
                f"{title}: the definition is first for {firsts:,} of {len(names):,} names ({firsts / len(names):.1%})"
            )


if __name__ == "__main__":
    main()
