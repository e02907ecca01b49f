"""The YAML or TOML block at the top of a Markdown file."""

import re
import tomllib
from typing import Any, ClassVar

import orjson
import yaml

_BLOCK = re.compile(r"(---|\+\+\+)[ \t]*\n(.*?\n)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)


class _Loader(yaml.SafeLoader):
    """Reads `00123`, `1E5`, `no` and `12:30` as text, which YAML 1.1 does not. Dates stay text as well."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("a few aliases can expand to gigabytes")
        return super().compose_node(parent, index)


for _tag, _form in {
    "bool": "(?i:true|false)",
    "int": r"-?(0|[1-9]\d{0,17})",
    "float": r"-?(0|[1-9]\d*)\.\d+",
    "null": "~|null|",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_form})$"), None)


def front_matter(text: str) -> tuple[dict[str, Any], int]:
    """The fields and the number of lines they take. A block that is no valid mapping is ordinary text."""
    if block := _BLOCK.match(text):
        try:
            fields = tomllib.loads(block[2]) if block[1] == "+++" else yaml.load(block[2], _Loader)
            if isinstance(fields, dict):
                return orjson.loads(orjson.dumps(fields, option=orjson.OPT_NON_STR_KEYS)), block[2].count("\n") + 2
        except (ValueError, TypeError, yaml.YAMLError):
            pass
    return {}, 0
