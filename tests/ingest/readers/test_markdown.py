import pytest

from tests.ingest.reading import cited, defined, document, passages

GUIDE = """
    ---
    title: Café guide
    sku: 00123
    tags: [a, b]
    year: 2026
    draft: no
    ---
    Crème is “good”.

    ## Set `up` now

    ```sh
    # not a heading
    ```

    - `--force`: overwrite files
    - plain item

    | code | meaning |
    |---|---|
    | `E1` | empty |

    <!-- a secret -->
    ## Errors {#faults}

    None.
"""


def test_front_matter_is_metadata_and_identifiers_in_it_stay_text():
    guide = document("g.md", GUIDE)
    assert guide.title == "Café guide"
    assert guide.metadata == {"sku": "00123", "tags": ["a", "b"], "year": 2026, "draft": "no"}
    assert document("g.md", "+++\nweight = 2\n+++\nText").metadata == {"weight": 2}


@pytest.mark.parametrize("block", ["Just a line", "a: [unclosed", "a: &x [1]\nb: *x"])
def test_a_block_that_is_no_front_matter_stays_text(block):
    found = document("g.md", f"---\n{block}\n---\nText")
    assert found.metadata == {}
    assert block in found.text


def test_passages_follow_the_structure():
    assert cited("g.md", GUIDE) == [
        ("g.md line 8", "Crème is “good”."),
        ("g.md#set-up-now › Set up now", "## Set `up` now ```sh # not a heading ```"),
        ("g.md#set-up-now › Set up now", "- `--force`: overwrite files"),
        ("g.md#set-up-now › Set up now", "- plain item"),
        ("g.md#set-up-now › Set up now", "code: E1 | meaning: empty"),
        ("g.md#faults › Errors", "## Errors {#faults} None."),
    ]
    assert [p.citation.lines for p in passages("g.md", GUIDE)] == [
        (8, 8),
        (10, 14),
        (16, 16),
        (17, 17),
        (21, 21),
        (24, 26),
    ]
    assert {"--force", "E1", "Errors"} <= defined("g.md", GUIDE).keys()


def test_repeated_headings_get_the_anchors_that_github_gives():
    assert [p.citation.anchor for p in passages("a.md", "## A b\n\none\n\n## A b\n\ntwo")] == ["a-b", "a-b-1"]
