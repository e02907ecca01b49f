"""python -m benchmarks.models CORPUS QUERIES: twinseek's models beside sentence-transformers in float32.

Both files are JSON Lines with a `text` on each line.
"""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from twinseek import load_embedder, load_reranker
from twinseek.models import DEFAULT_RERANKER

from .sets import GRANITE, MINILM, json_lines
from .speed.timing import latencies, seconds
from .tables import print_table

_ROUNDS, _RERANKED, _SINGLE_QUERIES, _RERANKINGS = 3, 20, 120, 8
_QUERIES_A_ROUND = 300  # more than an embedder remembers


def _float32(kind, name):
    import sentence_transformers
    import torch

    return getattr(sentence_transformers, kind)(name, device="cpu", model_kwargs={"dtype": torch.float32})


def _row(work, name, ours, theirs, agreement=""):
    times = {"twinseek ms": ours, "sentence-transformers ms": theirs, "speed-up": theirs / ours}
    return {"work": work, "model": name.partition("/")[2], **times, "agreement": agreement}


def _milliseconds(calls, inputs):
    """Each call's median over the inputs. The calls take turns."""
    return np.median([[seconds(partial(call, each)) for call in calls] for each in inputs], axis=0) * 1e3


def embedding(name, passages, queries):
    ours, theirs = load_embedder(name), _float32("SentenceTransformer", name)
    encode = partial(theirs.encode, normalize_embeddings=True)

    def cosine(embed, texts):
        return f"cosine ≥ {np.floor((embed(texts) * encode(texts)).sum(1).min() * 1e4) / 1e4:.4f}"

    # sentence-transformers drops the end of a longer passage, which twinseek reads.
    passages = [text for text, count in zip(passages, ours.count_tokens(passages), strict=True) if count <= ours.window]
    agreement = cosine(ours.embed_documents, passages)
    yield _row(
        "a passage, in bulk",
        name,
        *_milliseconds([ours.embed_documents, encode], [passages] * _ROUNDS) / len(passages),
        agreement,
    )
    single = latencies({"ours": ours.embed_queries, "theirs": encode}, [([it],) for it in queries[:_SINGLE_QUERIES]])
    agreement = cosine(ours.embed_queries, queries[:_SINGLE_QUERIES])
    yield _row("one query", name, single["ours"]["median ms"], single["theirs"]["median ms"], agreement)


def reranking(passages, queries):
    ours, theirs = load_reranker(), _float32("CrossEncoder", DEFAULT_RERANKER)
    cases = [(query, passages[n::_RERANKINGS][:_RERANKED]) for n, query in enumerate(queries[:_RERANKINGS])]
    calls = [
        lambda case: ours.score(*case),
        lambda case: theirs.predict([(case[0], text) for text in case[1]], activation_fn=lambda logits: logits),
    ]
    apart = max(abs(calls[0](case) - calls[1](case)).max() for case in cases)
    work = f"reranking {len(cases[0][1])} passages"
    yield _row(work, DEFAULT_RERANKER, *_milliseconds(calls, cases), f"logits within {apart:.2f}")


def run(passages, queries, models=(MINILM, GRANITE)):
    """Rows that set twinseek beside sentence-transformers. A few hundred passages and 120 distinct queries suffice."""
    return [*(row for name in models for row in embedding(name, passages, queries)), *reranking(passages, queries)]


def throughput(name, queries):
    """Queries a second, by how they are passed in."""
    embed = load_embedder(name).embed_queries

    def loop(texts):
        return [embed([text]) for text in texts]

    def two_threads(texts):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(loop, [texts[::2], texts[1::2]]))

    ways = {"a loop": loop, "two threads, each a loop": two_threads, "one batch": embed}
    distinct = iter(dict.fromkeys(queries))
    halves = [list(islice(distinct, _QUERIES_A_ROUND)) for _ in range(2)]
    if len(halves[1]) < _QUERIES_A_ROUND:
        raise SystemExit(f"give {2 * _QUERIES_A_ROUND} distinct queries, or remembered vectors would be timed")

    def both(way):
        return lambda _: [way(half) for half in halves]

    times = _milliseconds(list(map(both, ways.values())), range(_ROUNDS))
    return {"model": name.partition("/")[2], **dict(zip(ways, sum(map(len, halves)) * 1e3 / times, strict=True))}


def start(name):
    """Seconds from starting Python to the vector of one query, for a model that is downloaded already."""
    from huggingface_hub.constants import HF_HUB_CACHE

    command = [sys.executable, "-c", f"import twinseek; twinseek.load_embedder({name!r}).embed_queries(['a query'])"]
    with TemporaryDirectory() as empty:
        variables = os.environ | {"HF_HUB_CACHE": HF_HUB_CACHE, "XDG_CACHE_HOME": empty, "NUMBA_CACHE_DIR": empty}
        first, *later = [seconds(partial(subprocess.run, command, env=variables, check=True)) for _ in range(6)]
    return {"model": name.partition("/")[2], "first use": first, "later": median(later)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("queries")
    parser.add_argument("--passages", type=int, default=200)
    parser.add_argument("--models", nargs="*", default=[MINILM, GRANITE])
    parser.add_argument("--parts", nargs="+", choices=["peer", "throughput", "start"])
    arguments = parser.parse_args()
    passages = [row["text"] for row in islice(json_lines(arguments.corpus), arguments.passages)]
    queries, models = [row["text"] for row in json_lines(arguments.queries)], arguments.models
    parts = {
        "peer": ("beside sentence-transformers", lambda: run(passages, queries, models)),
        "throughput": ("queries a second", lambda: [throughput(name, queries) for name in models]),
        "start": ("seconds to a first vector", lambda: [start(name) for name in models]),
    }
    for title, rows in map(parts.get, arguments.parts or parts):
        print_table(title, rows())


if __name__ == "__main__":
    main()
