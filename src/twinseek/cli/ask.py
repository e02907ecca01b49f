from typing import TYPE_CHECKING, Any

import click

from .context import context_options, listed
from .options import Json, index_argument, json_option, open_for_search, together
from .settings import setting
from .terminal import echo_json, note, one_line, plain

if TYPE_CHECKING:
    from ..context.answering import Answer
    from ..context.llm import OpenAIChat

llm_options = together(
    setting("--llm", metavar="NAME", help="The chat model. Needed unless the endpoint has only one."),
    setting("--llm-endpoint", metavar="URL", help="An OpenAI-compatible API, such as http://localhost:11434/v1."),
    setting("--llm-key-env", metavar="VARIABLE", help="The environment variable that holds the endpoint's key."),
    setting("--llm-timeout", type=float, metavar="SECONDS", help="The longest silence to wait out.  [default: 120]"),
    setting("--llm-parameters", type=Json(), help="""More fields for each request, such as '{"temperature": 0}'."""),
)


def chosen_llm(options: dict[str, Any]) -> "OpenAIChat | None":
    """The model that `llm_options` name, if they name one. They are taken out of `options`."""
    model, url, key, timeout, parameters = (
        options.pop(f"llm{name}") for name in ("", "_endpoint", "_key_env", "_timeout", "_parameters")
    )
    if not (model or url):
        return None
    if not isinstance(parameters or {}, dict):
        raise click.UsageError("""--llm-parameters takes a JSON object, such as '{"temperature": 0}'.""")
    from ..context.llm import TIMEOUT, OpenAIChat

    timeout = TIMEOUT if timeout is None else timeout
    return OpenAIChat(model, base_url=url, api_key_env=key, timeout=timeout, parameters=parameters)


@click.command("ask")
@index_argument
@click.argument("question")
@llm_options
@context_options
@json_option
def command(location: str, question: str, as_json: bool, **options: Any) -> None:
    """Answer a question with a language model, from the index and with citations.

    \b
    Example:
      twinseek ask kb "how are card numbers protected?" --llm llama3.2 --llm-endpoint http://localhost:11434/v1
    """
    if (llm := chosen_llm(options)) is None:
        raise click.UsageError("Name a chat model with --llm and --llm-endpoint; none is called by default.")
    answer = open_for_search(location, options).ask(question, llm, stream=True, **options)
    if as_json:
        echo_json(answer.to_dict())
    elif answer.reason:
        note(f"No answer: {answer.reason}.")
    else:
        _show(answer)


def _show(answer: "Answer") -> None:
    piece = None
    try:
        for piece in answer:
            click.echo(plain(piece.replace("\r", "")), nl=False)  # a line's ending may fall in two pieces
    finally:
        if piece is not None:
            click.echo()
    click.echo()
    if not answer.cited:
        note("The answer cites none of its sources, which were:")
    for source in answer.cited or answer.sources:
        click.echo(one_line(listed(source)))
    for number in answer.unknown_citations:
        note(f"The answer cites [{number}], but there is no such source.")
