import pytest

from twinseek.errors import InvalidInput, ModelError

FILLER = "The rest of this text is only here to make it long enough to ask about. Built on CORE-1000."


@pytest.fixture
def index(every_store, new_index):
    documents = [
        {
            "id": f"d{n}",
            "title": f"Part {'abcdefghi'[n]}x",
            "text": f"See ERR-{n // 2}77. {FILLER}",
            "metadata": {"n": n},
        }
        for n in range(8)
    ]
    return new_index(documents)


def generated(index, tag, generate=True, **options):
    queries = index.evaluate(generate=generate, rerank=False, **options).labels.queries
    return {query.text: sorted(query.relevant) for query in queries if tag in query.tags}


def test_identifiers_and_headings_lead_to_all_their_documents(index):
    assert generated(index, "identifier") == {f"ERR-{n}77": [f"d{2 * n}", f"d{2 * n + 1}"] for n in range(4)}
    assert generated(index, "heading") == {f"Part {'abcdefghi'[n]}x": [f"d{n}"] for n in range(8)}
    assert generated(index, "question") == {}
    assert len(generated(index, "heading", 3)) == 3
    assert generated(index.scoped({"n": 0}), "identifier") == {"ERR-077": ["d0"]}


def test_questions_come_from_the_language_model(index):
    prompts = []

    def llm(prompt):
        prompts.append(prompt)
        return '<think>Hm?</think>Sure:\n\n**"What is it built on?"**\nHope that helps.'

    assert generated(index, "question", llm=llm, where={"n": 5}) == {"What is it built on?": ["d5"]}
    [prompt] = prompts
    assert "See ERR-277" in prompt
    assert generated(index, "question", llm=lambda prompt: f"What is {prompt.split()[0]}?") == {}
    with pytest.raises(ModelError, match="empty reply"):
        generated(index, "question", llm=lambda prompt: " ")


def test_generated_queries_stay_marked_when_saved(index, tmp_path):
    first = index.evaluate(generate=True, rerank=False, save_labels=tmp_path / "a.jsonl")
    again = index.evaluate(tmp_path / "a.jsonl", rerank=False)
    assert again.labels == first.labels
    assert again.to_dict()["generated"]
    assert "Generated queries are biased" in str(again)


def test_documents_that_offer_nothing(new_index):
    with pytest.raises(InvalidInput, match="no identifier or heading was found"):
        new_index([{"id": "a", "text": "plain words"}]).evaluate(generate=True, rerank=False)
