from pathlib import Path

import pytest

from twinseek import load_embedder
from twinseek.context import packing
from twinseek.context.tokens import count_tokens

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    "path",
    [*sorted(EXAMPLES.glob("handbook/*.md")), EXAMPLES / "products.csv", Path(packing.__file__)],
    ids=lambda p: p.name,
)
def test_the_count_is_a_little_above_that_of_a_byte_pair_tokenizer(path):
    [real] = load_embedder().count_tokens([text := path.read_text()])
    assert 0.7 <= real / count_tokens(text) <= 1


def test_only_an_empty_text_or_a_space_is_free():
    assert count_tokens("") == count_tokens(" ") == 0
    assert all(map(count_tokens, ["a", "7", "\n", "\0", "é", "ж", "東", "🙂", "\ud83d", "  "]))
