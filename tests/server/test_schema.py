"""Generated requests, valid and not, never give a 5xx, and every answer fits the API's description."""

import os

import pytest
import schemathesis
from hypothesis import settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

EXAMPLES = int(os.environ.get("TWINSEEK_TEST_EXAMPLES", 15))


class ByLength:
    def score(self, query, texts):
        return list(map(len, texts))


@pytest.fixture
def described(serve, index):
    client = serve(index, writable=True, llm=lambda prompt: "Yes [1].", defaults={"rerank": ByLength()})
    return schemathesis.openapi.from_url(f"{client.base_url}/openapi.json")


@schemathesis.pytest.from_fixture("described").parametrize()
@settings(max_examples=EXAMPLES)
def test_generated_requests(case):
    case.call_and_validate(checks=[not_a_server_error, content_type_conformance, response_schema_conformance])
