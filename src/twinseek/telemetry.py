"""OpenTelemetry spans and log records for searches and writes. Neither holds users' text unless that is asked for."""

import logging
import sys
import time
from collections.abc import Mapping
from types import TracebackType
from typing import Any, Self

QUERY_LOGGER = "twinseek.queries"
STAGES = ("embed", "analyze", "retrieve", "rerank", "fetch")  # in the order in which they run

_log, _query_log = logging.getLogger("twinseek"), logging.getLogger(QUERY_LOGGER)


class Operation:
    """One span and one log record around a block. While nobody listens, it costs about a microsecond."""

    __slots__ = ("_current", "_facts", "_level", "_name", "_seconds", "_span", "_start", "_tracer")

    def __init__(self, name: str, level: int, facts: dict[str, Any]) -> None:
        self._name, self._level, self._facts = name, level, facts
        self._seconds: Mapping[str, float] = {}

    def __enter__(self) -> Self:
        self._tracer = _tracer()
        self._start = time.time_ns()
        if self._tracer:
            # An error's message may quote the query or a document, so only its type is recorded.
            self._current = self._tracer.start_as_current_span(
                f"twinseek.{self._name}", start_time=self._start, record_exception=False, set_status_on_exception=False
            )
            self._span = self._current.__enter__()
        return self

    def note(self, seconds: Mapping[str, float] | None = None, **facts: Any) -> None:
        """Add what is known only at the end: each stage's time, and counts."""
        self._seconds = seconds or self._seconds
        self._facts.update(facts)

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        failure = type(error).__name__ if isinstance(error, Exception) else None
        if self._tracer:
            self._end_span(failure)
        if _log.isEnabledFor(self._level):
            facts = self._facts | {"error": failure, "ms": round((time.time_ns() - self._start) / 1e6, 2)}
            facts |= {f"{stage}_ms": round(self._seconds[stage] * 1e3, 2) for stage in STAGES if stage in self._seconds}
            facts = {name: value for name, value in facts.items() if value is not None}
            shown = " ".join(f"{name}={value}" for name, value in facts.items())
            _log.log(self._level, "%s %s", self._name, shown, extra={"twinseek": facts})

    def _end_span(self, failure: str | None) -> None:
        from opentelemetry.trace import StatusCode

        if self._span.is_recording():
            self._span.set_attributes({f"twinseek.{name}": v for name, v in self._facts.items() if v is not None})
            if failure:
                self._span.set_attribute("error.type", failure)
                self._span.set_status(StatusCode.ERROR)
            start = self._start
            for stage in filter(self._seconds.get, STAGES):  # a stage may run in turns, so their sums lie end to end
                end = start + int(self._seconds[stage] * 1e9)
                self._tracer.start_span(f"twinseek.{stage}", start_time=start).end(end)
                start = end
        self._current.__exit__(None, None, None)


def searching(query: str, **facts: Any) -> Operation:
    if _query_log.level:  # only a level set on this very logger counts: DEBUG on the root must not reveal queries
        _query_log.info("%r", query)
    return Operation("search", logging.DEBUG, facts)


def writing(verb: str) -> Operation:
    return Operation(verb, logging.INFO, {})


def _tracer() -> Any:
    """None until the application has set up an SDK. It cannot have done so without importing the API, which is slow."""
    if "opentelemetry.trace" not in sys.modules:
        return None
    import opentelemetry.trace as trace

    provider = trace.get_tracer_provider()
    return None if isinstance(provider, trace.ProxyTracerProvider) else provider.get_tracer("twinseek")
