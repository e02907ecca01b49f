import pytest

from twinseek.errors import InvalidInput
from twinseek.stores.served.urls import refuse_ambiguous, scrubbed, shown


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("postgresql://app@db:5432/shop#kb", "postgresql://app@db:5432/shop#kb"),
        ("postgresql://app:hunter2@db:5432/shop#kb", "postgresql://app:***@db:5432/shop#kb"),
        ("postgresql://app:hun@ter/2#x@db/shop#kb", "postgresql://app:***@db/shop#kb"),
        ("postgresql://db/shop?password=hunter2#kb", "postgresql://db/shop?password=***#kb"),
        ("postgresql://db/shop?password=hun#ter2#kb", "postgresql://db/shop?password=***#kb"),
        ("postgresql://db/?sslpassword=hunter2&user=app#kb", "postgresql://db/?sslpassword=***&user=app#kb"),
        ("opensearch://[::1]:9200/kb?shards=2", "opensearch://[::1]:9200/kb?shards=2"),
    ],
)
def test_a_url_is_shown_without_its_secrets(url, expected):
    assert shown(url) == expected


def test_a_message_loses_a_secret_as_written_and_as_decoded():
    assert scrubbed('bad "a%2Fb", or a/b, or t0ken', "x://u:a%2Fb@h/?token=t0ken") == 'bad "***", or ***, or ***'


@pytest.mark.parametrize("password", ["hun@ter2", "hun/ter2", "hun?ter2", "hun#ter2"])
def test_an_unescaped_password_is_refused_and_not_shown(password):
    with pytest.raises(InvalidInput, match="%40") as raised:
        refuse_ambiguous(f"postgresql://app:{password}@db/shop#kb")
    assert "hun" not in str(raised.value)
    assert "ter2" not in str(raised.value)
