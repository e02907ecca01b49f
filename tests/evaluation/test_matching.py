import pytest

from twinseek.errors import InvalidInput

FILES = ["faq.md", "old/faq.md", "guides/My setup.md", "a/notes.md", "b/notes.md"]


@pytest.fixture
def index(new_index, tmp_path):
    for name in FILES:
        (tmp_path / "docs" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "docs" / name).write_text(f"All about {name}")
    index = new_index({"id": id, "text": "more"} for id in ["x", "y", "x; y", "1", "234", "1234", "5678"])
    index.sync(tmp_path / "docs")
    return index


def matched(index, name, **options):
    labels = index.evaluate({"about": name, "more": "docs/b/notes.md"}, rerank=False, **options).labels
    return labels.queries[0].relevant, labels.missing


def test_names_of_documents(index, tmp_path):
    names = {
        "docs/faq.md": ["docs/faq.md"],
        "faq.md": ["docs/faq.md"],
        "./old/faq.md#top": ["docs/old/faq.md"],
        "my setup.MD": ["docs/guides/My setup.md"],
        "C:\\Users\\me\\docs\\old\\faq.md": ["docs/old/faq.md"],
        str(tmp_path / "docs" / "a" / "notes.md"): ["docs/a/notes.md"],
        "x; y": ["x; y"],
        "x | y": ["x", "y"],
        "x y": ["x", "y"],
        "['x', \"y\"]": ["x", "y"],
        "faq.md, My setup.md": ["docs/faq.md", "docs/guides/My setup.md"],
        "x;guides/../docs/faq.md": ["x", "docs/faq.md"],
        "/srv/docs/faq.md;/srv/docs/old/faq.md": ["docs/faq.md", "docs/old/faq.md"],
        "5,678": ["5678"],
        "5678.0": ["5678"],
    }
    assert {name: matched(index, name) for name in names} == {name: (ids, []) for name, ids in names.items()}


def test_what_is_missing_is_reported_and_still_counts(index):
    assert matched(index, "x, gone") == (["x", "gone"], ["gone"])
    assert matched(index, "x and more") == (["x and more"], ["x and more"])
    assert matched(index, "other/faq.md") == (["other/faq.md"], ["other/faq.md"])
    evaluation = index.evaluate({"setup": ["My setup.md", "gone.md"]}, rerank=False)
    assert evaluation.mean("sparse", "recall") == 0.5
    assert "missing from the index, so never found: gone.md." in str(evaluation)


@pytest.mark.parametrize(
    ("name", "message"),
    [("notes.md", "could be 'docs/a/notes.md' or 'docs/b/notes.md'"), ("1,234", "could be '1234' or a list")],
)
def test_an_ambiguous_name_is_refused(index, name, message):
    with pytest.raises(InvalidInput, match=message):
        matched(index, name)


def test_labels_that_cannot_score_are_refused(index):
    with pytest.raises(InvalidInput, match="holds none of the relevant documents, such as 'gone'"):
        index.evaluate({"about": "gone"}, rerank=False)
    with pytest.raises(InvalidInput, match="no document is judged relevant"):
        index.evaluate({"about": {"x": 0}}, rerank=False)


def test_nothing_outside_a_scope_is_revealed(index):
    view = index.scoped({"path": {"$prefix": "b/"}})
    assert matched(view, "notes.md") == (["docs/b/notes.md"], [])
    assert matched(view, "faq.md") == (["faq.md"], ["faq.md"])
    assert matched(index, "x", where={"path": "b/notes.md"}) == (["x"], ["x"])
