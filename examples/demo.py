"""Indexes a small handbook, and shows what each channel makes of an identifier and of a paraphrase."""

from pathlib import Path
from tempfile import TemporaryDirectory

from twinseek import Index

QUERIES = {"An identifier": "PAY-4021", "A paraphrase": "coffee maker flashing"}

print("Indexing examples/handbook. The first run downloads a model and compiles kernels, which takes a minute or two.")
with TemporaryDirectory() as folder, Index(folder) as index:
    index.sync(Path(__file__).parent / "handbook")
    for kind, query in QUERIES.items():
        print(f"\n{kind}: {query}")
        for mode in ("sparse", "dense", "hybrid"):
            hits = index.search(query, k=2, mode=mode)
            print(
                f"  {mode:<8}" + ("\n          ".join(f"{hit.score:6.2f}  {hit.citation}" for hit in hits) or "no hits")
            )
