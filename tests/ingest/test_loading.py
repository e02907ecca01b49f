import pytest

from twinseek.errors import InvalidInput
from twinseek.ingest.loading import decode

TEXT = "Crème brûlée is “good” – très bon.\nIt costs 5 €.\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(encoding, line_end):
    assert decode(TEXT.replace("\n", line_end).encode(encoding)) == TEXT


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Привет, как дела у вас сегодня?", "cp1251"),
        ("今日は天気がいいので散歩に行きます。", "shift_jis"),
        ("C++ a+b-c", "ascii"),
    ],
)
def test_older_encodings_are_recognised(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_utf8_with_a_stray_byte_is_not_read_as_another_encoding():
    with pytest.raises(InvalidInput, match="line 51 is not UTF-8"):
        decode("Café is good.\n".encode() * 50 + b"caf\xe9\n")


def test_binary_data_is_not_text():
    with pytest.raises(InvalidInput, match="not text"):
        decode(bytes(range(256)) * 10)
