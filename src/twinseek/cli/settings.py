"""Settings: options that may also come from a `TWINSEEK_*` variable or a TOML file. A flag wins, then a variable."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


class Setting(click.Option):
    """`--rerank-weight` is also `TWINSEEK_RERANK_WEIGHT`, and `rerank_weight` in the file."""

    def __init__(self, *arguments: Any, **attributes: Any) -> None:
        super().__init__(*arguments, **attributes)
        self.envvar = f"TWINSEEK_{self.name}".upper()


def setting(*names: str, **attributes: Any) -> Callable[[F], F]:
    return click.option(*names, cls=Setting, **attributes)


def _read(context: click.Context, _: click.Parameter, path: Path | None) -> None:
    """Keys at the top of the file serve every verb that has the setting; those under `[VERB]` serve that verb."""
    if path is None:
        return
    import tomllib

    try:
        file = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise click.BadParameter(f"{path} cannot be read as TOML: {error}.") from None
    root = context.find_root()
    group: Any = root.command
    known = {
        verb: {option.name for option in group.get_command(root, verb).params if isinstance(option, Setting)}
        for verb in group.list_commands(root)
    }
    sections = {verb: table for verb, table in file.items() if verb in known and isinstance(table, dict)}
    shared = {key: value for key, value in file.items() if key not in sections}
    for table, names in [(shared, set().union(*known.values())), *((t, known[verb]) for verb, t in sections.items())]:
        if unknown := {key for key in table if key.replace("-", "_") not in names}:
            raise click.BadParameter(f"{path} has the unknown setting {min(unknown)!r}.")
    verb = str(context.info_name)
    values = {key.replace("-", "_"): value for key, value in (shared | sections.get(verb, {})).items()}
    context.default_map = {name: value for name, value in values.items() if name in known[verb]}


config_option = click.option(
    "--config",
    envvar="TWINSEEK_CONFIG",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_read,
    is_eager=True,
    expose_value=False,
    help="A TOML file of settings.",
)
