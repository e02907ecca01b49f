"""The top 100 by BM25, from a parsed query, beside tantivy and bm25s. Each uses its own stemmed terms."""

import re

import bm25s
import Stemmer
import tantivy

from twinseek.retrieval.options import Options

from .building import opened
from .engines import Twinseek
from .timing import latencies

_TOP = 100


def _tantivy(workload, texts):
    folder = workload.folder("tantivy")
    schema = tantivy.SchemaBuilder().add_text_field("text", tokenizer_name="en_stem", index_option="freq").build()
    new = not folder.exists()
    folder.mkdir(exist_ok=True)
    index = tantivy.Index(schema, str(folder))
    if new:
        writer = index.writer(2_000_000_000, 1)  # one segment, which is its fastest form
        for text in workload.texts():
            writer.add_document(tantivy.Document(text=text))
        writer.commit()
        writer.wait_merging_threads()
        index.reload()
    searcher, parsed = index.searcher(), [index.parse_query(text, ["text"]) for text in texts]
    return lambda at: searcher.search(parsed[at], _TOP, count=False)


def _bm25s(workload, texts):
    folder, stemmer = workload.folder("bm25s"), Stemmer.Stemmer("english")
    if not folder.exists():
        index = bm25s.BM25(k1=1.2)
        index.index(bm25s.tokenize(list(workload.texts()), stemmer=stemmer, show_progress=False), show_progress=False)
        index.save(folder)
    index = bm25s.BM25.load(folder, override_params={"backend": "numba"})
    parsed = bm25s.tokenize(texts, stemmer=stemmer, return_ids=False, show_progress=False)
    return lambda at: index.retrieve(parsed[at : at + 1], k=_TOP, n_threads=1, show_progress=False)


def run(workload):
    index = opened(Twinseek, workload).index
    keywords, texts = [], []
    for query in workload.queries:
        with index.searcher.open(query, Options(mode="sparse")) as search:
            # The peers get the query without the same stop words, so that none reads postings that twinseek skips.
            words = [word for word in re.findall(r"[^\W_]+", query.lower()) if word not in search.analyzer.stop_words]
            if words and (weighted := search.words.keywords()):
                keywords.append(weighted)
                texts.append(" ".join(words))
    with index.store.snapshot() as snapshot:
        calls = {
            "twinseek": lambda at: snapshot.top(keywords[at], None, _TOP, None),
            "tantivy": _tantivy(workload, texts),
            "bm25s": _bm25s(workload, texts),
        }
        return [{"engine": name, **row} for name, row in latencies(calls, list(zip(range(len(texts))))).items()]
