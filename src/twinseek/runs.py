"""Cutting a stream into runs that are small enough to hold in memory, or to send at once."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def runs(
    items: Iterable[T], most: int, budget: int, size: Callable[[T], int], count: Callable[[T], int] | None = None
) -> Iterator[list[T]]:
    """Runs of at most `most` items, whose sizes add up to at most `budget`. An item past either stands alone.

    With `count`, an item stands for that many. A run that is full by its count does not wait for the next item.
    """
    run: list[T] = []
    counted = spent = 0
    for item in items:
        number, cost = count(item) if count else 1, size(item)
        if run and (counted + number > most or spent + cost > budget):
            yield run
            run, counted, spent = [], 0, 0
        run.append(item)
        counted, spent = counted + number, spent + cost
        if counted >= most:
            yield run
            run, counted, spent = [], 0, 0
    if run:
        yield run
