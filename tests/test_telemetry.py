"""Spans and log records."""

import logging
import subprocess
import sys

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from starlette.testclient import TestClient

from tests.samples import WordEmbedder
from twinseek.errors import ModelError
from twinseek.server import create_app
from twinseek.telemetry import QUERY_LOGGER


class Quoting(WordEmbedder):
    def embed_queries(self, texts):
        if "fail" in texts[0]:
            raise ModelError(f"cannot read {texts}")
        return super().embed_queries(texts)


@pytest.fixture
def index(new_index):
    return new_index([{"id": "a", "text": "zebra"}], Quoting())


@pytest.fixture
def spans(index, monkeypatch):
    """The global provider can be set only once, so it is stood in for."""
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    return exporter


def use(index):
    index.add([{"id": "zebra", "text": "zebra", "metadata": {"zebra": 1}}])
    index.search("zebra", where={"zebra": 1})
    with pytest.raises(ModelError):
        index.search("fail zebra")
    index.delete(["zebra"])


def test_spans_nest_and_hold_no_text(index, spans):
    use(index)
    write, *stages, search, failed, delete = finished = spans.get_finished_spans()
    assert [span.name for span in stages] == [f"twinseek.{name}" for name in ("embed", "analyze", "retrieve", "fetch")]
    for stage in stages:
        assert stage.parent == search.context and search.start_time <= stage.start_time <= stage.end_time
    assert dict(search.attributes) == {"twinseek.mode": "hybrid", "twinseek.filtered": True}
    assert (failed.status.is_ok, failed.attributes["error.type"]) == (False, "ModelError")
    assert (write.attributes["twinseek.documents"], delete.attributes["twinseek.deleted"]) == (1, 1)
    assert not any("zebra" in span.to_json() for span in finished)


def test_a_request_continues_its_caller_s_trace(index, spans):
    client = TestClient(create_app(index), "http://localhost")
    spans.clear()
    for query in ("zebra", "fail zebra"):
        client.post("/search", json={"query": query}, headers={"traceparent": f"00-{7:032x}-{9:016x}-01"})
    named = {span.name: span for span in spans.get_finished_spans()}
    assert named["twinseek.search"].parent == named["POST /search"].context
    assert {span.context.trace_id for span in named.values()} == {7}
    assert not any("zebra" in span.to_json() for span in spans.get_finished_spans())


def test_logs_hold_no_text_unless_it_is_asked_for(index, caplog):
    caplog.set_level(logging.DEBUG)
    use(index)
    records = [record for record in caplog.records if record.name == "twinseek"]
    assert [record.levelname for record in records] == ["INFO", "DEBUG", "DEBUG", "INFO"]
    assert records[1].twinseek["embed_ms"] >= 0 and records[2].twinseek["error"] == "ModelError"
    assert "zebra" not in caplog.text

    caplog.set_level(logging.INFO, QUERY_LOGGER)
    index.search("zebra\nINFO forged")
    assert r"'zebra\nINFO forged'" in caplog.messages


def test_by_default_nothing_is_printed_or_imported(index):
    code = "import sys, twinseek; twinseek.Index(sys.argv[1]).search('a', mode='sparse'); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, index.location], capture_output=True, text=True, check=True)
    assert (done.stderr, "opentelemetry" in done.stdout) == ("", False)
