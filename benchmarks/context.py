"""Contexts on labelled sets: which questions get one, what they hold, how full they are, and what packing costs.

python -m benchmarks.context DATA [--model NAME] [--only topics evidence duplicates counter time]
"""

import argparse
import random
import tempfile
from statistics import fmean, median
from time import perf_counter

from twinseek import Index, load_embedder
from twinseek.context.tokens import count_tokens

from .cached import CachedEmbedder
from .sets import ENGLISH, GRANITE, LabelledSet
from .tables import print_table

RELATED = [{"scifact", "nfcorpus"}, {"abt-buy", "walmart-amazon-sku"}]  # medicine, and electronics
BUDGETS = (500, 1500)
LEAST_SHOWN = 40  # characters of a cut passage, below which it counts as missing on either side
COPIES = 4


def some(labelled, count):
    """Evenly spaced queries, by id."""
    return dict(list(labelled.queries.items())[:: max(1, len(labelled.queries) // count)])


def topics(sets, model, count):
    rows = []
    for own in sets:
        with own.index(model) as index:
            shares = {
                other.name: 100 * fmean(bool(index.context(query, 50)) for query in queries.values())
                for other in sets
                for queries in [some(other, count if other is own else count // 4)]
                if {own.name, other.name} not in RELATED
            }
        answered = shares.pop(own.name)
        worst = max(shares, key=shares.get)
        rows.append(
            {
                "index": own.name,
                "own, answered %": answered,
                "unrelated, refused %": 100 - fmean(shares.values()),
                "least refused": f"{100 - shares[worst]:.0f} ({worst})",
                "sets under 80%": f"{sum(share > 20 for share in shares.values())} of {len(shares)}",
            }
        )
    print_table("Which questions get a context", rows)


def joined(hits, budget):
    """The baseline: titles and texts in a row, without labels, cut at the budget. Gives the hits that it shows."""
    shown = []
    for hit in hits:
        text = "\n\n" * bool(shown) + f"{hit.title}\n{hit.text}".strip()
        if (cost := count_tokens(text)) > budget:
            kept = len(text) * budget // cost - (len(text) - len(hit.text) if hit.text else 0)
            return [*shown, hit] if kept >= LEAST_SHOWN else shown
        budget -= cost
        shown.append(hit)
    return shown


def compared(index, labelled, count, original=str):
    """How often each way shows text of a relevant document. `original` gives the document that one copies."""
    row, queries = {"set": labelled.name}, some(labelled, count)
    for budget in BUDGETS:
        plain, packed = [], []
        for id, query in queries.items():
            relevant = {document for document, grade in labelled.qrels[id].items() if grade > 0}
            plain.append(any(original(hit.id) in relevant for hit in joined(index.search(query, 100), budget)))
            sources = index.context(query, budget, min_similarity=0).sources
            shown = [source for source in sources if not source.partial or len(source.text) >= LEAST_SHOWN]
            packed.append(any(original(each) in relevant for s in shown for each in (s.id, *s.duplicates)))
        row |= {f"joined, {budget}": 100 * fmean(plain), f"context, {budget}": 100 * fmean(packed)}
    return row


def with_mean(rows):
    return [*rows, {name: "mean" if name == "set" else fmean(row[name] for row in rows) for name in rows[0]}]


def evidence(sets, model, count):
    found, filled = [], []
    for labelled in sets:
        with labelled.index(model) as index:
            found.append(compared(index, labelled, count))
            queries = some(labelled, count // 4).values()
            filled.append(
                {"set": labelled.name}
                | {
                    str(budget): 100 * median(index.context(query, budget).tokens for query in queries) / budget
                    for budget in (20, 50, 100, *BUDGETS, 8000)
                }
            )
    print_table("Questions whose context holds a relevant passage, %", with_mean(found))
    print_table("Median share of the budget that is used, %", filled)


def near_copies(index, documents, chance):
    """Each document, and copies with a word in fifty left out and a mark at the end. A copy keeps its vector."""
    with index.store.snapshot() as snapshot:
        for document in documents:
            if len(rows := snapshot.rows(document["id"])):
                [vector] = snapshot.vectors(rows[:1])
                yield document | {"id": f"{document['id']}/0", "vector": vector}
                for copy in range(1, COPIES):
                    words = [word for word in document["text"].split() if chance.random() > 0.02]
                    text = f"{' '.join(words)}\n(copy {copy})"
                    yield document | {"id": f"{document['id']}/{copy}", "text": text, "vector": vector}


def duplicates(sets, model, count):
    rows = []
    for labelled in sets:
        with (
            labelled.index(model) as source,
            tempfile.TemporaryDirectory() as folder,
            Index(folder, model=CachedEmbedder(model)) as index,
        ):
            index.add(near_copies(source, labelled.documents(), random.Random(0)))
            rows.append(compared(index, labelled, count, lambda id: id.rpartition("/")[0]))
    print_table(f"The same with {COPIES} near-copies of each document, %", with_mean(rows))


def counter(sets, model, count):
    tokens, rows = load_embedder(model).count_tokens, []
    for labelled in sets:
        with labelled.index(model) as index:
            contexts = [index.context(query, min_similarity=0) for query in some(labelled, count // 8).values()]
        shares = [100 * tokens([context.text])[0] / context.tokens for context in contexts]
        rows.append({"set": labelled.name, "median": median(shares), "most": max(shares)})
    print_table("The model's own tokens in a context, as % of the default count", rows)


def time(sets, model, count):
    """Each query is new to the model, whose cache would otherwise answer."""
    embedder, rows = load_embedder(model), []
    embedder.warm()
    for labelled in sets:
        with labelled.index(model) as index:
            index.context("warm", min_similarity=0)
            stages = []
            for query in dict.fromkeys(some(labelled, count // 2).values()):
                start = perf_counter()
                embedder.embed_queries([query])
                embedding = perf_counter() - start
                stages.append(index.context(query).seconds | {"embed": embedding})
        medians = {name: 1e3 * median(each[name] for each in stages) for name in ("embed", "fetch", "pack")}
        rows.append({"set": labelled.name} | medians)
    print_table("Median milliseconds at the default budget", rows)


def main():
    parts = {part.__name__: part for part in (topics, evidence, duplicates, counter, time)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", help="a folder of labelled sets in BEIR's layout")
    parser.add_argument("--model", default=GRANITE)
    parser.add_argument("--sets", nargs="+", default=ENGLISH)
    parser.add_argument("--queries", type=int, default=400, help="about how many to take from each set")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    sets = [LabelledSet(arguments.data, name) for name in arguments.sets]
    for name in arguments.only:
        parts[name](sets, arguments.model, arguments.queries)


if __name__ == "__main__":
    main()
