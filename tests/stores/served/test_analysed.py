import pytest

from twinseek import Index
from twinseek.errors import StoreError


@pytest.mark.parametrize("server", ["postgres", "opensearch"])
def test_terms_of_another_analyzer_are_neither_searched_nor_added_to(new_location, monkeypatch, server):
    with Index(new_location(server), model=None) as index:
        index.add([{"id": "a", "text": "kettle"}])
        with monkeypatch.context() as patch:
            patch.setattr("twinseek.stores.served.analysed.ANALYZER_VERSION", 0)
            for use in (lambda: Index(index.location), lambda: index.search("kettle"), lambda: index.delete(["a"])):
                with pytest.raises(StoreError, match=r"analyzer 1.*upgrade"):
                    use()
        assert len(index.search("kettle")) == 1
