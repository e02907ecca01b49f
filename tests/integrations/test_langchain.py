import asyncio
from operator import itemgetter

import numpy as np
import pytest
from langchain_classic.chains.query_constructor.base import StructuredQueryOutputParser
from langchain_classic.retrievers.self_query.base import SelfQueryRetriever
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding, Embeddings
from langchain_core.indexing import InMemoryRecordManager, index
from langchain_core.language_models import FakeListLLM, ParrotFakeChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import ConfigurableField
from langchain_core.structured_query import Comparator, Comparison, Operation, Operator
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_tests.integration_tests import RetrieversIntegrationTests, VectorStoreIntegrationTests

from tests.conftest import MINILM
from tests.integrations.conftest import SHOP
from tests.samples import WordEmbedder, corpus, ids
from twinseek.errors import IndexNotFound, InvalidInput, OutOfScope, SettingsMismatch
from twinseek.integrations.langchain import TwinseekRetriever, TwinseekTranslator, TwinseekVectorStore

pytestmark = pytest.mark.filterwarnings("error:Relevance scores")
LONG = "\n\n".join(f"Paragraph {number} is about kettles and how they boil." for number in range(300))


class Words(Embeddings):
    def __init__(self, seed=0):
        self.words = WordEmbedder(seed)

    def embed_documents(self, texts):
        return self.words.embed_documents(texts).tolist()

    def embed_query(self, text):
        return self.words.embed_queries([text])[0].tolist()


@pytest.fixture
def new_store(new_location):
    stores = []

    def new_store(embedding=None):
        stores.append(TwinseekVectorStore(new_location(), embedding or Words()))
        return stores[-1]

    yield new_store
    for each in stores:
        each.index.close()


@pytest.mark.asyncio
@pytest.mark.filterwarnings("ignore:.*is not an async function")
class TestVectorStoreSuite(VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self, every_store, new_store):
        return new_store(self.get_embeddings())

    @pytest.fixture
    def store(self, every_store):
        return every_store


@pytest.mark.asyncio
@pytest.mark.filterwarnings("ignore:.*is not an async function")
class TestRetrieverSuite(RetrieversIntegrationTests):
    retriever_constructor = TwinseekRetriever
    retriever_query_example = "card"

    @pytest.fixture(autouse=True)
    def remember(self, shop):
        self.shop = shop

    @property
    def retriever_constructor_params(self):
        return {"index": self.shop}


def test_a_chain_answers_from_cited_passages(new_index):
    retriever = TwinseekRetriever(new_index(SHOP, model=MINILM).location, k=1)
    sources = (
        itemgetter("question") | retriever | (lambda found: [(d.metadata["citation"], d.page_content) for d in found])
    )
    prompt = ChatPromptTemplate.from_template("{sources}")
    chain = {"sources": sources} | prompt | ParrotFakeChatModel() | StrOutputParser()
    assert chain.invoke({"question": "when are packages sent out?"}) == str([("parcel", SHOP[3]["text"])])
    retriever.index.close()


def test_the_retriever_gives_what_the_index_does(shop):
    found = TwinseekRetriever(shop, k=2, fusion="rrf", tags=["kb"]).invoke("gift card")
    hits = shop.search("gift card", 2, fusion="rrf")
    assert [(d.id, d.page_content, d.metadata["score"]) for d in found] == [(h.id, h.text, h.score) for h in hits]
    assert found[0].metadata.items() >= {"title": "Gifts", "citation": "gift", "team": "shop"}.items()


def test_the_retriever_is_configurable_for_each_call(shop):
    retriever = TwinseekRetriever(shop).configurable_fields(search_kwargs=ConfigurableField(id="search"))
    search = {"k": 1, "filter": {"team": "payments"}}
    assert ids(retriever.invoke("PAY-4012", {"configurable": {"search": search}})) == ["declined"]
    assert ids(retriever.batch(["PAY-4012", "gift"])[1])[0] == "gift"


def test_every_filter_applies(shop):
    retriever = TwinseekRetriever(shop, search_kwargs={"k": 3, "filter": {"team": "payments"}})
    assert ids(retriever.invoke("card", filter={"year": {"$gte": 2023}})) == ["pci"]
    assert retriever.invoke("card", where={"team": "shop"}) == []
    excluded = [Comparison(Comparator.EQ, "team", "shop"), Comparison(Comparator.GT, "year", 2000)]
    assert ids(TwinseekVectorStore(shop).similarity_search("card", filter=Operation(Operator.NOT, excluded))) == [
        "parcel"
    ]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"filters": {"team": "shop"}}, "unknown search option 'filters'"),
        ({"filter": lambda document: False}, "a filter is a dict"),
        ({"filter": {"team": {"$like": "s%"}}}, "unknown filter operator"),
        ({"filter": Comparison(Comparator.LIKE, "team", "sh")}, "cannot be applied exactly"),
    ],
)
def test_a_filter_is_never_ignored(shop, keywords, message):
    for search in (TwinseekRetriever(shop).invoke, TwinseekVectorStore(shop).as_retriever().invoke):
        with pytest.raises(InvalidInput, match=message):
            search("card", **keywords)


def test_a_self_query_retriever_filters_by_what_the_model_wrote(new_store):
    store = new_store()
    store.add_texts(
        ["old card", "new card", "new card"], [{"on": "2020-01-01"}, {"on": "2024-03-01", "n": 1}, {}], ids=list("abc")
    )
    llm = FakeListLLM(
        responses=['{"query": "card", "filter": "and(gt(\\"on\\", \\"2023-01-01\\"), in(\\"n\\", [1, 2]))"}']
    )
    constructor = itemgetter("query") | llm | StructuredQueryOutputParser.from_components()
    retriever = SelfQueryRetriever(
        vectorstore=store, query_constructor=constructor, structured_query_translator=TwinseekTranslator()
    )
    assert ids(retriever.invoke("cards since 2023")) == ["b"]


def test_the_store_is_hybrid(new_store):
    store = new_store(DeterministicFakeEmbedding(size=8))  # its vectors mean nothing
    store.add_texts([f"Error PAY-{number} occurred" for number in range(4000, 4050)])
    for search_type in ("similarity", "mmr"):
        assert store.search("PAY-4012", search_type, k=3)[0].page_content == "Error PAY-4012 occurred"


def test_a_long_document_is_found_by_its_end_and_comes_back_whole(new_store):
    store = new_store()
    documents = [Document(LONG + "\n\nDescale with GSK-58.", id="long", metadata={"n": 1}), Document("Tea", id="short")]
    store.add_documents(documents, ids=None)
    assert store.similarity_search("GSK-58", k=5) == documents
    assert max(map(len, store.embeddings.words.embedded)) < 2000


def test_a_search_by_vector_agrees_with_langchain(new_store):
    documents = [Document(d["text"], id=d["id"]) for d in corpus(60)]
    ours, theirs = new_store(), InMemoryVectorStore(Words())
    for each in (ours, theirs):
        each.add_documents(documents)
    vector = Words().embed_query("badak kolum")
    assert ours.similarity_search_by_vector(vector, 5) == theirs.similarity_search_by_vector(vector, 5)


def test_marginal_relevance_passes_over_copies(new_store):
    store = new_store()
    assert store.max_marginal_relevance_search("kettle") == []
    store.add_texts(["steel kettle", "steel kettle", "kettle for travel", "jug blender"], ids=list("abcd"))
    assert ids(store.max_marginal_relevance_search("steel kettle", 3, lambda_mult=1)) == ["a", "b", "c"]
    assert "b" not in ids(store.max_marginal_relevance_search("steel kettle", 2, lambda_mult=0.3))
    assert "b" not in ids(store.max_marginal_relevance_search_by_vector(Words().embed_query("steel kettle"), 2, 4, 0.3))


def test_relevance_is_the_cosine(shop, gate, new_index):
    store = TwinseekVectorStore(shop)
    for document, score in store.similarity_search_with_relevance_scores(
        "card was refused", filter={"team": "payments"}
    ):
        cosine = np.dot(*gate.embed_queries(["card was refused", document.page_content]))
        assert score == pytest.approx(max(cosine, 0), abs=1e-3)
    retriever = store.as_retriever(search_type="similarity_score_threshold", search_kwargs={"score_threshold": 0.99})
    assert ids(retriever.invoke(SHOP[3]["text"])) == ids(asyncio.run(retriever.ainvoke(SHOP[3]["text"]))) == ["parcel"]
    with pytest.raises(InvalidInput, match="need vectors"):
        TwinseekVectorStore(new_index(SHOP)).similarity_search_with_relevance_scores("card")


def test_the_indexing_api_keeps_the_store_in_step(new_store):
    store, records = new_store(), InMemoryRecordManager("kb")
    for texts in (["kettle", "blender"], ["kettle", "toaster"]):
        index(list(map(Document, texts)), records, store, cleanup="full", key_encoder="sha256")
    assert sorted(d.page_content for d in store.similarity_search("kettle")) == ["kettle", "toaster"]


def test_reopening_checks_the_embeddings(location):
    TwinseekVectorStore.from_documents([Document("kettle", id="k")], Words(), location=location).index.close()
    store = TwinseekVectorStore(location, Words())
    assert ids(store.similarity_search("kettle")) == ["k"]
    store.index.close()
    with pytest.raises(SettingsMismatch, match="other vectors"):
        TwinseekVectorStore(location, Words(seed=1))
    with pytest.raises(SettingsMismatch, match=r"Words.*DeterministicFakeEmbedding"):
        TwinseekVectorStore(location, DeterministicFakeEmbedding(size=24))


def test_bad_writes_lose_nothing(shop):
    store = TwinseekVectorStore(shop)
    for write in (
        store.delete,
        lambda: store.delete(filter={}),
        lambda: store.delete(["pci"], filter={"team": "shop"}),
        lambda: store.add_texts(["a", "b"], ids=["pci"]),
        lambda: store.add_texts(["a", "b"], [{}]),
        lambda: store.add_texts("ab"),
        lambda: store.add_texts(["a", "b"], [{}, {"bad": object()}], ids=["pci", "new"]),
    ):
        with pytest.raises(InvalidInput):
            write()
    assert [d.page_content for d in store.get_by_ids([d["id"] for d in SHOP])] == [d["text"] for d in SHOP]
    store.delete(filter={"team": "payments"})
    assert len(shop) == 2


def test_a_scoped_view_stays_scoped(shop):
    store = TwinseekVectorStore(shop.scoped({"team": "shop"}))
    assert ids(store.similarity_search("card")) == ids(store.get_by_ids(["pci", "gift"])) == ["gift"]
    with pytest.raises(OutOfScope):
        store.add_texts(["mine"], [{"team": "shop"}], ids=["pci"])


def test_a_retriever_creates_no_index(tmp_path):
    with pytest.raises(IndexNotFound):
        TwinseekRetriever(tmp_path / "mistyped")


def test_the_event_loop_goes_on(shop, gate):
    store = TwinseekVectorStore(shop)
    assert ids(gate.run(lambda: TwinseekRetriever(shop).ainvoke("card", k=1, filter={"team": "shop"}))) == ["gift"]
    assert len(gate.run(lambda: store.asimilarity_search("error"))) == 4
    assert len(gate.run(lambda: store.asimilarity_search_with_relevance_scores("gift"))) == 4
    assert len(gate.run(lambda: store.amax_marginal_relevance_search("parcel"))) == 4
    assert gate.run(lambda: store.aadd_texts(["new"], ids=["new"])) == ["new"]


@pytest.mark.parametrize("moved", [True, False])
def test_a_write_during_a_search_puts_nothing_past_the_filter(every_store, new_store, monkeypatch, moved):
    store = new_store()
    store.add_texts(["red kettle", "blue kettle"], [{"team": "a"}] * 2, ids=["red", "blue"])
    with store.index.store.snapshot() as snapshot:
        kind = type(snapshot)
    documents = kind.documents

    def after_a_write(snapshot, ids):
        store.add_texts(["secret"], [{"team": "b"}], ids=["red"]) if moved else store.delete(["red"])
        return documents(snapshot, ids)

    with monkeypatch.context() as patch:
        patch.setattr(kind, "documents", after_a_write)
        found = store.similarity_search_with_relevance_scores("kettle", filter={"team": "a"})
    assert {document.page_content for document, _ in found} - {"red kettle"} == {"blue kettle"}
