import subprocess
import sys

import pytest

from twinseek.errors import InvalidInput
from twinseek.integrations.passages import find, search_options


def test_no_two_passages_share_an_id(new_index):
    documents = [{"id": "a", "text": "Kettles boil water. " * 40}, {"id": "a#1", "text": "Kettles"}]
    found = find(new_index(documents, passage_size=32), "kettles", 100, search_options())
    assert len({passage.id for passage in found}) == len(found) > 3
    assert {passage.metadata["document_id"] for passage in found} == {"a", "a#1"}


def test_the_documents_own_metadata_wins(new_index):
    index = new_index([{"id": "a", "title": "Kettles", "text": "boil", "metadata": {"title": "Mine"}}])
    [found] = find(index, "boil", 1, search_options(where={"title": "Mine"}))
    assert found.metadata == {"document_id": "a", "title": "Mine", "citation": "a"}


def test_a_filter_on_an_added_field_raises(shop):
    with pytest.raises(InvalidInput, match="'document_id' is added to results"):
        find(shop, "card", 5, search_options(where={"$or": [{"$not": {"document_id": "pci"}}]}))


@pytest.mark.parametrize(
    ("module", "package"),
    {
        "langchain": "langchain_core",
        "llamaindex": "llama_index",
        "haystack": "haystack",
        "mcp": "mcp",
        "qdrant": "qdrant_client",
        "postgres": "psycopg",
    }.items(),
)
def test_a_missing_package_names_the_extra(module, package):
    code = f"import sys; sys.modules[{package!r}] = None; import twinseek.integrations.{module}"
    assert (
        f"install twinseek[{module}]"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )
