import pytest

from tests.ingest.reading import cited, defined

PYTHON = '''
    import os

    class Pot:
        """Like this:

    def not_code(): ...
        """

        # Heats.
        @cached
        def boil(self):
            def inner(): ...

    LIMIT = 3
'''


def test_code_is_split_at_its_definitions():
    assert cited("pot.py", PYTHON) == [
        ("pot.py line 1", "import os"),
        ("pot.py lines 3–7", 'class Pot: """Like this: def not_code(): ... """'),
        ("pot.py lines 9–12 › Pot", "# Heats. @cached def boil(self): def inner(): ..."),
        ("pot.py line 14", "LIMIT = 3"),
    ]
    assert defined("pot.py", PYTHON).keys() == {"Pot", "boil", "Pot.boil"}


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.c", "static int\nboil(int a,\n     int b)\n{\n    if (a) { call(b); }\n}"),
        ("a.h", "#define A 1 /* a\n   struct b */\n#define C \\\n  d() {\nvoid boil() {}"),
        ("a.js", "const a = `\nfunction b() {}`; // it's\nfunction boil() {}"),
        ("a.go", "func (p *Pot) boil() error {\n}"),
        ("a.rs", "pub(crate) fn boil() {}"),
        ("a.ts", "export const boil = async (a: number) => {\n}"),
        ("a.java", "public List<String> boil(int a) throws IOException {\n}"),
        ("a.sh", "boil() {\n  echo\n}"),
        ("a.sql", "CREATE OR REPLACE FUNCTION boil() RETURNS int;"),
    ],
)
def test_functions_are_found_in_many_languages(name, source):
    assert defined(name, source).keys() == {"boil"}
