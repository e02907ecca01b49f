"""Timing rivals on the same inputs."""

from time import perf_counter

import numpy as np

_TURN, _WARM_UP = 50, 20


def latencies(calls, inputs):
    """Each call's median and p99, in milliseconds. The calls take turns, so that a noisy moment touches all alike."""
    seconds = {name: [] for name in calls}
    for call in calls.values():
        for arguments in inputs[-_WARM_UP:]:
            call(*arguments)
    inputs = inputs[:-_WARM_UP]
    for start in range(0, len(inputs), _TURN):
        for name, call in calls.items():
            for arguments in inputs[start : start + _TURN]:
                begun = perf_counter()
                call(*arguments)
                seconds[name].append(perf_counter() - begun)
    return {
        name: dict(zip(("median ms", "p99 ms"), (np.percentile(times, [50, 99]) * 1e3).tolist(), strict=True))
        for name, times in seconds.items()
    }


def seconds(call):
    start = perf_counter()
    call()
    return perf_counter() - start
