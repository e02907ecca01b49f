"""Phrases that the results of evaluating and tuning share."""

from collections.abc import Sequence

from .labels import Labels


def shown(text: str, most: int = 60) -> str:
    """Users' text on one line, with nothing in it that a terminal would obey."""
    line = "".join(character if character.isprintable() else "\ufffd" for character in " ".join(text.split()))
    return line if len(line) <= most else line[: most - 1] + "…"


def listed(texts: Sequence[str], most: int = 3) -> str:
    return ", ".join(map(shown, texts[:most])) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def queries(count: int) -> str:
    return f"{count:,} {'query' if count == 1 else 'queries'}"


def caveats(labels: Labels) -> list[str]:
    notes = []
    if labels.generated:
        notes.append(
            "Generated queries are biased: they reuse the documents' words, which favours keyword search, "
            "and other documents may answer them too. Label real queries before you decide."
        )
    if labels.missing:
        notes.append(f"Judged but missing from the index, so never found: {listed(labels.missing)}.")
    if labels.unknown:
        notes.append(f"Left out, as the qrels name them and the queries do not: {listed(labels.unknown)}.")
    if labels.unjudged:
        notes.append(f"Left out for having no judgement: {queries(labels.unjudged)}.")
    if hopeless := sum(not query.relevant for query in labels.queries):
        notes.append(f"Scored 0 for having no relevant document: {queries(hopeless)}.")
    return notes
