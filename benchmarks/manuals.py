"""How often default search puts a name's definition first, in two whole manuals.

    apt-get download postgresql-doc-15 python3.11-doc
    for package in *.deb; do dpkg-deb -x $package DATA; done
    python -m benchmarks.manuals DATA

What is defined where comes from each manual's own anchors or inventory, never from twinseek's readers.
"""

import argparse
import re
import zlib
from collections import defaultdict
from pathlib import Path

from twinseek import Index

from .cached import CACHE, CachedEmbedder
from .sets import GRANITE

_PARAMETER = re.compile(r'<dt id="(GUC-[^"]+)">(?:(?!</dt>).)*?<code class="varname">([\w.]+)</code>', re.DOTALL)
_INVENTORY = re.compile(r"(?m)^(\S+) (py:(?!module)\w+|c:(?:function|type|macro)|std:envvar) \S+ (\S+)\.html")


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
    return re.search(r"(?i)unique(ness)?[ _](constraint )?violation|violates unique", text)


class Python:
    """The reStructuredText sources. Its names are those of Sphinx's inventory, in full: `os.path.join`."""

    def __init__(self, data):
        html = data / "usr/share/doc/python3.11/html"
        self.folder = html / "_sources"
        inventory = zlib.decompress((html / "objects.inv").read_bytes().split(b"\n", 4)[4]).decode()
        self.places = defaultdict(set)
        for name, _, page in _INVENTORY.findall(inventory):
            self.places[name].add(f"{page}.rst.txt")

    def defines(self, hit, name):
        """The passage holds a directive for the name, and on that page no other owner has a member so called."""
        owner, _, member = name.rpartition(".")
        signature = rf"(?m)^\s*(\.\. (?!note|version|index|seealso)[\w:]+:: .*?| {{8,}})(?<![\w.])([\w.]+\.)?{member}\b"
        if hit.citation.path not in self.places[name] or not (found := re.search(signature, hit.text)):
            return False
        return self._owner(hit, found) in (None, owner.rpartition(".")[2])

    def _owner(self, hit, found):
        """The class that the source names for a member: in the signature, or in the directive around it."""
        if found[2]:
            return found[2].rstrip(".").rpartition(".")[2]
        lines = (self.folder / hit.citation.path).read_text().split("\n")
        first, last = hit.citation.lines
        at = next(n for n in range(first - 1, last) if found[0].strip().split("\n")[-1] in lines[n])
        while not lines[at].lstrip().startswith(".. "):
            at -= 1
        indent = len(lines[at]) - len(lines[at].lstrip())
        outer = next((line for line in reversed(lines[:at]) if line[:indent].strip()), "")
        enclosing = re.match(r"\s*\.\. (?:class|exception|c:type):: (?:\w+\.)*(\w+)", outer)
        return enclosing and enclosing[1]

    def samples(self):
        return []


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
