"""Arguments and options that several verbs share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from .settings import F, setting
from .terminal import announce_compiling

if TYPE_CHECKING:
    from ..index import Index


class Json(click.ParamType):
    name = "json"

    def convert(self, value: Any, parameter: click.Parameter | None, context: click.Context | None) -> Any:
        import json

        try:
            return json.loads(value) if isinstance(value, str) else value
        except (ValueError, RecursionError) as error:
            self.fail(f"""it is not JSON ({error}); write it like '{{"team": "payments"}}'.""", parameter, context)


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


index_argument = click.argument("location", metavar="INDEX")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
where_option = click.option("--where", type=Json(), help="""A filter on metadata, such as '{"team": "payments"}'.""")

model_options = together(
    setting("--model", help="The embedding model: a hub name, a folder, or 'none'. The index remembers it."),
    setting("--endpoint", metavar="URL", help="An OpenAI-compatible API that serves --model. Give it each time."),
    setting("--key-env", metavar="VARIABLE", help="The environment variable that holds the key of --endpoint."),
)
creation_options = together(
    model_options,
    setting("--language", metavar="CODE", help="The language of a new index.  [default: en]"),
    setting("--passage-size", type=int, metavar="TOKENS", help="The longest passage of a new index."),
)
reranker_options = together(
    setting("--reranker", metavar="NAME", help="Rerank with this model, and not the default one."),
    setting("--rerank-endpoint", metavar="URL", help="A Cohere- or Jina-style API that serves --reranker."),
    setting("--rerank-key-env", metavar="VARIABLE", help="The environment variable that holds its key."),
)
ranking_options = together(
    setting("--mode", type=click.Choice(["hybrid", "sparse", "dense"], case_sensitive=False), default="hybrid"),
    setting("--fusion", type=click.Choice(["auto", "rrf", "weighted", "cascade"], case_sensitive=False)),
    setting("--alpha", type=float, help="The dense channel's weight, from 0 to 1."),
    setting("--depth", type=int, help="How many candidates each channel gives."),
    setting("--rerank/--no-rerank", help="Rerank the first hits with a cross-encoder."),
    reranker_options,
    setting("--rerank-weight", type=float, help="The reranker's share of the score, from 0 to 1."),
    setting("--rerank-depth", type=int, default=20, show_default=True, help="How many hits the reranker sees."),
    setting("--per-document", type=int, metavar="N", help="Keep at most N passages of a document."),
    model_options,
)
search_options = together(
    where_option,
    click.option("--vector", type=Json(), help="The query's vector, for an index without a model."),
    ranking_options,
)


def chosen_model(model: str | None, endpoint: str | None, key_env: str | None = None) -> dict[str, Any]:
    """`model=` for `Index`, or nothing if the stored one will do."""
    if endpoint:
        if not model:
            raise click.UsageError("--endpoint needs --model, the name under which it serves the model.")
        from ..models import OpenAIEmbedder

        return {"model": OpenAIEmbedder(model, base_url=endpoint, api_key_env=key_env)}
    return {} if model is None else {"model": None if model.lower() == "none" else model}


def open_index(location: str, options: dict[str, Any] | None = None, *, create: bool = False) -> "Index":
    """Open an index until the command ends. What `creation_options` gave is taken out of `options`."""
    from ..index import Index

    take = ({} if options is None else options).pop
    model = chosen_model(take("model", None), take("endpoint", None), take("key_env", None))
    index = Index(
        location, create=create, language=take("language", None), passage_size=take("passage_size", None), **model
    )
    return click.get_current_context().with_resource(index)


def open_for_search(location: str, options: dict[str, Any]) -> "Index":
    """Open an index, and turn what `search_options` gave into the arguments of `Index.search`."""
    name, endpoint, key_env = (options.pop(key, None) for key in ("reranker", "rerank_endpoint", "rerank_key_env"))
    if endpoint:
        if not name:
            raise click.UsageError("--rerank-endpoint needs --reranker, the name under which it serves the model.")
        from ..models import EndpointReranker

        name = EndpointReranker(name, url=endpoint, api_key_env=key_env)
    options["rerank"] = name or options["rerank"] or None
    index = open_index(location, options)
    announce_compiling()
    return index
