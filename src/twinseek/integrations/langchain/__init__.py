"""An index as a LangChain retriever and vector store."""

from ...errors import MissingExtra

try:
    import langchain_core  # noqa: F401
except ImportError as error:
    raise MissingExtra("the LangChain adapter", "langchain") from error

from .filters import TwinseekTranslator
from .retriever import TwinseekRetriever
from .store import TwinseekVectorStore

__all__ = ["TwinseekRetriever", "TwinseekTranslator", "TwinseekVectorStore"]
