from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from twinseek.runs import runs


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(0, 12))))
def test_runs_keep_every_item_and_are_as_long_as_their_limits_allow(items):
    def fits(run):
        return sum(count for count, _ in run) <= 5 and sum(size for _, size in run) <= 10

    cut = list(runs(items, 5, 10, lambda item: item[1], lambda item: item[0]))
    assert [item for run in cut for item in run] == items
    assert all(len(run) == 1 or fits(run) for run in cut)
    assert not any(fits(run + following[:1]) for run, following in pairwise(cut))


def test_a_full_run_does_not_wait_for_the_next_item():
    items = iter("abc")
    assert next(runs(items, 2, 10, len)) == ["a", "b"]
    assert next(items) == "c"
