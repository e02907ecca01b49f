import json

import pytest

DOCUMENTS = [
    {"id": "cards", "title": "Cards", "text": "Numbers are kept in a vault.\x1b[2J", "metadata": {"team": "a"}},
    {"id": "terms", "text": " ".join(f"Clause {n} is about the {'vault' if n == 9 else 'door'}." for n in range(20))},
]


@pytest.fixture
def index(new_index):
    return new_index(DOCUMENTS, passage_size=32)


def test_the_text_goes_to_standard_output_and_citations_beside_it(index, cli):
    result = cli("context", index.location, "vault", "--where", '{"team": "a"}')
    assert result.stdout == "[1] Cards\nNumbers are kept in a vault.\ufffd[2J\n"
    assert result.stderr == "\n[1] cards\n"


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--max-tokens 30", {"max_tokens": 30}),
        ("--widen 1 --diversity 0.5 --no-deduplicate", {"widen": 1, "diversity": 0.5, "deduplicate": False}),
        ("--widen Section --mode sparse", {"widen": "section", "mode": "sparse"}),
        ("-k 1 --offset 1", {"k": 1, "offset": 1}),
    ],
)
def test_json_is_what_the_library_gives(index, cli, flags, options):
    shown = json.loads(cli("context", index.location, "vault", "--json", *flags.split()).stdout)
    assert shown == json.loads(json.dumps(index.context("vault", **options).to_dict()))
    assert shown["text"] != index.context("vault").text


def test_an_empty_context_prints_only_its_reason(index, cli):
    result = cli("context", index.location, "zebra")
    assert (result.stdout, result.stderr) == ("", "No context: the search found no passage for the question.\n")


def test_a_bad_option_is_one_line(index, cli):
    assert "neither a number" in cli("context", index.location, "vault", "--widen", "page", status=2).stderr
    assert cli("context", index.location, "vault", "--max-tokens", "-1", status=1).stderr.count("\n") == 1
