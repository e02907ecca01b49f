import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twinseek.errors import InvalidInput
from twinseek.models.spread import spread
from twinseek.threads import in_threads


@given(st.lists(st.integers(0, 3000), max_size=40))
def test_rows_come_back_in_the_order_of_their_texts(lengths):
    texts = [f"{number} {'x' * length}" for number, length in enumerate(lengths)]
    rows = spread(lambda share: np.array([int(text.split()[0]) for text in share]), texts)
    assert rows.tolist() == list(range(len(texts)))


@pytest.mark.parametrize("fault", [KeyError, KeyboardInterrupt])
def test_a_fault_is_raised_and_drops_the_rest(fault):
    begun = []

    def work(item):
        begun.append(item)
        raise fault

    with pytest.raises(fault):
        in_threads(work, range(100), 3)
    assert len(begun) <= 3


@pytest.mark.parametrize("threads", [1, 3])
def test_the_number_of_threads_can_be_set(threads, monkeypatch):
    monkeypatch.setenv("TWINSEEK_THREADS", str(threads))
    together, seen = threading.Barrier(threads, timeout=60), set()

    def work(share):
        if threading.get_ident() not in seen:
            seen.add(threading.get_ident())
            together.wait()
        return np.zeros(len(share))

    spread(work, ["x" * 2000] * 12)
    assert len(seen) == threads


@pytest.mark.parametrize("value", ["0", "many", "-1"])
def test_a_wrong_number_of_threads_is_refused(value, monkeypatch):
    monkeypatch.setenv("TWINSEEK_THREADS", value)
    with pytest.raises(InvalidInput, match="TWINSEEK_THREADS"):
        spread(np.array, ["a", "b"])
