import pytest

from twinseek.ingest.readers.names import defined_names


@pytest.mark.parametrize(
    ("term", "name"),
    [
        ("work_mem (integer)", "work_mem"),
        ("work_mem integer", "work_mem"),
        ("-E encoding, --encoding=encoding", "--encoding"),
        ("static int *open(const char *path)", "open"),
        ("int (*callback)(void *data)", "callback"),
        ("class os.PathLike", "os.PathLike"),
        ("O_READ, O_WRITE", "O_WRITE"),
        ("DEFAULT VALUES", "DEFAULT VALUES"),
    ],
)
def test_a_term_defines_its_bare_name(term, name):
    assert name in defined_names(term)


def test_a_heading_does_not_define_what_it_only_mentions():
    assert defined_names("14.4.6. Increase max_wal_size", heading=True) == ("Increase max_wal_size",)
    assert "FileHandle" in defined_names("Class: FileHandle", heading=True)
