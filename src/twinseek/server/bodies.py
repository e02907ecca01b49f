"""What a request may say. No field names a file, a model or an address, and an unknown field is refused."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, SkipValidation
from typing_extensions import TypedDict

from .. import limits
from ..context.packing import MAX_TOKENS
from ..retrieval.methods import METHODS
from ..retrieval.options import MODES, RERANK_DEPTH

HITS = 1000
RERANKED = 200
TOKENS = 200_000
IDS = 10_000
_ABOUT_THE_REPLY = {"highlights", "stream"}

Query = Annotated[str, Field(max_length=limits.QUERY_CHARACTERS)]
Where = Annotated[dict[str, Any] | None, Field(description='A filter on metadata, such as `{"team": "payments"}`.')]
Ids = Annotated[list[str | int], Field(max_length=IDS)]


def _example(**body: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [body]})


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    def given(self) -> dict[str, Any]:
        """The fields that the request holds. The others are left to the server's defaults, then to the library's."""
        return {name: getattr(self, name) for name in self.model_fields_set - _ABOUT_THE_REPLY}


class Ranking(Body):
    where: Where = None
    mode: Literal[MODES] = "hybrid"  # type: ignore[valid-type]
    fusion: Literal[tuple(METHODS)] | None = None  # type: ignore[valid-type]
    alpha: float | None = Field(None, ge=0, le=1, description="The dense channel's weight.")
    depth: int | None = Field(None, ge=1, le=limits.RESULTS, description="How many candidates each channel gives.")
    vector: list[float] | None = Field(None, max_length=limits.DIMENSIONS, description="The query's own vector.")
    rerank: bool | None = Field(None, description="Whether to use the server's reranker.")
    rerank_weight: float | None = Field(None, ge=0, le=1)
    rerank_depth: int = Field(RERANK_DEPTH, ge=1, le=RERANKED)
    per_document: int | None = Field(None, ge=1, le=limits.RESULTS, description="The most passages of one document.")


class Retrieval(Ranking):
    query: Query
    k: int = Field(10, ge=0, le=HITS)
    offset: int = Field(0, ge=0, le=limits.RESULTS)


class Search(Retrieval):
    model_config = _example(query="how are card numbers protected?", k=5)
    highlights: bool = Field(False, description="Give the spans of each hit's text that match the query.")


class Explain(Retrieval):
    model_config = _example(query="how are card numbers protected?", k=3)
    id: str | None = Field(None, description="A document that was expected among the hits.")


class Context(Retrieval):
    model_config = _example(query="how are card numbers protected?", max_tokens=500)
    k: int | None = Field(None, ge=0, le=HITS, description="Use at most this many hits.")  # type: ignore[assignment]
    max_tokens: int = Field(MAX_TOKENS, ge=0, le=TOKENS)
    diversity: float = Field(0, ge=0, le=1, description="How much to favour hits that differ.")
    widen: Annotated[int, Field(ge=0, le=HITS)] | Literal["section"] = Field(0, description="Add neighbours.")
    deduplicate: bool = True
    min_similarity: float | None = Field(None, ge=0, le=1, description="The cosine below which a query is off topic.")


class Ask(Context):
    model_config = _example(question="how are card numbers protected?")
    query: Query = Field(validation_alias=AliasChoices("question", "query"), title="Question")
    stream: bool = Field(True, description="If false, the answer comes whole, as JSON.")


class NewDocument(TypedDict):
    id: str
    text: NotRequired[str]
    title: NotRequired[str]
    metadata: NotRequired[dict[str, Any]]
    vector: NotRequired[list[float]]


class Add(Body):
    model_config = _example(documents=[{"id": "pci", "text": "Cards are tokenized.", "metadata": {"team": "payments"}}])
    documents: list[SkipValidation[NewDocument]]  # `add` checks them


class Get(Body):
    model_config = _example(ids=["pci"])
    ids: Ids


class Delete(Body):
    model_config = _example(ids=["pci"])
    ids: Ids | None = None
    where: Where = None
