"""Generated requests, valid and not, never give a 5xx, and every answer fits the API's description."""

import pytest
import schemathesis
from hypothesis import given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

EXAMPLES = 150


class ByLength:
    def score(self, query, texts):
        return list(map(len, texts))


@pytest.mark.parametrize("mode", GenerationMode)
def test_generated_requests(serve, index, mode):
    client = serve(index, writable=True, llm=lambda prompt: "Yes [1].", defaults={"rerank": ByLength()})
    schema, paths = schemathesis.openapi.from_url(f"{client.base_url}/openapi.json"), set()

    @given(schema.as_strategy(generation_mode=mode))
    @settings(max_examples=EXAMPLES, database=None)
    def send(case):
        paths.add(case.path)
        case.call_and_validate(checks=[not_a_server_error, content_type_conformance, response_schema_conformance])

    send()
    assert paths >= {"/search", "/context", "/ask", "/explain", "/documents", "/documents/get", "/documents/delete"}
