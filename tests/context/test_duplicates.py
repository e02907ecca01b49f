import numpy as np
import pytest

from tests.samples import ids, sentence
from twinseek.context.duplicates import resemblances
from twinseek.context.sources import Piece
from twinseek.stores.records import StoredPassage

POLICY = (
    "Refunds are paid to the original card once the parcel has reached our warehouse. You have 30 days to send it. "
    "Refunds of gift wrapping are allowed for members. The office in Leeds signs off each payment. "
    "Keep the receipt from the carrier until the money has arrived, as lost parcels cannot be traced without it."
)


def context_of(new_index, other, query="refund", **options):
    """The policy ranks first, as its title holds the query."""
    documents = [{"id": "a", "title": "Refunds", "text": POLICY}, {"id": "b", "text": other}]
    return new_index(documents).context(query, **options)


@pytest.mark.parametrize(
    "copy",
    [
        POLICY,
        POLICY.upper(),
        POLICY.replace(" ", "  "),
        POLICY.replace(" to ", "\nto "),
        POLICY.replace(",", ""),
        POLICY.replace("original ", ""),
        POLICY.replace("receipt", "reciept"),
        POLICY.replace("are paid", "are always paid"),
        POLICY + " (copy 2)",
        POLICY + "\nUpdated 2024-05-01",
        POLICY + " Thank you for reading this page.",
        "Draft 3: " + POLICY,
    ],
)
def test_a_near_duplicate_is_dropped_and_named(new_index, copy):
    [source] = context_of(new_index, copy).sources
    assert (source.id, source.duplicates) == ("a", ("b",))


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        ("30 days", "60 days", "You have 60 days to send it."),
        ("30 days", "sixty days", "You have sixty days to send it."),
        ("Leeds", "York", "The office in York signs off each payment."),
        ("are allowed", "are not allowed", "Refunds of gift wrapping are not allowed for members."),
        ("are allowed", "are forbidden", "Refunds of gift wrapping are forbidden for members."),
        ("members. ", "members. Refunds exclude sale items. ", "Refunds exclude sale items."),
    ],
)
def test_a_near_duplicate_keeps_a_sentence_that_says_something_else(new_index, old, new, kept):
    first, second = context_of(new_index, POLICY.replace(old, new)).sources
    assert (first.text, second.text, second.partial) == (POLICY, kept, True)


def test_another_product_with_a_like_description_is_whole(new_index):
    text = "This kettle has a steel body, a quiet element, a filter against limescale and a long cord. It holds {} l."
    index = new_index({"id": str(n), "title": f"Kettle KT-10{n}0", "text": text.format(n)} for n in (1, 2))
    assert [source.text for source in index.context("kettle").sources] == [text.format(1), text.format(2)]


def test_the_same_text_under_each_heading_that_is_asked_about_is_kept(new_index):
    index = new_index({"id": title, "title": title, "text": POLICY} for title in ("Kettle", "Toaster", "Iron"))
    assert sorted(ids(index.context("kettle or toaster refund").sources)) == ["Kettle", "Toaster"]


def test_dropping_can_be_turned_off(new_index):
    assert ids(context_of(new_index, POLICY, deduplicate=False).sources) == ["a", "b"]


def test_copies_do_not_crowd_out_other_evidence(every_store, new_index):
    documents = [{"id": f"copy{n}", "text": f"{POLICY} (copy {n})"} for n in range(150)]
    other = {"id": "other", "text": "A refund for a voucher comes as another voucher. " + "It is sent by post. " * 12}
    context = new_index([*documents, other]).context("refund", 300)
    assert ids(context.sources) == ["copy0", "other"]
    assert len(context.sources[0].duplicates) == 149


def test_copies_are_found_in_scripts_without_spaces(new_index):
    text = "退款将在包裹到达仓库之后退回到原来的银行卡。请保留承运人的收据，直到款项到账为止。丢失的包裹无法追踪。"
    texts = [text, text.replace("丢失的", "丢失"), "退款申请必须通过客户门户网站提交，并附上订单的照片。"]
    context = new_index({"id": str(n), "text": text} for n, text in enumerate(texts)).context("退款")
    assert len(context.sources) == 2
    assert "2" in ids(context.sources)


def test_a_negation_in_another_language_is_kept(new_index):
    text = (
        "Pakete gehen an das Lager in Leeds. Eine Erstattung ist {}möglich. Bewahren Sie den Beleg des Boten gut auf."
    )
    index = new_index([{"id": word or "-", "text": text.format(word)} for word in ("", "nicht ")], language="de")
    assert index.context("Erstattung").sources[1].text == "Eine Erstattung ist nicht möglich."


def test_the_sketch_estimates_the_jaccard_index():
    random = np.random.default_rng(0)
    words = sentence(random, 200, 201).split()
    texts = [" ".join(w if random.random() > share else w[::-1] for w in words) for share in (0, 0.02, 0.1, 0.4, 1)]
    letters = [text.replace(" ", "") for text in texts]
    shingles = [{text[at : at + 8] for at in range(len(text) - 7)} for text in letters]
    exact = [[len(a & b) / len(a | b) for b in shingles] for a in shingles]
    pieces = [Piece.whole(StoredPassage("a", 0, "", b"{}", text, None), 0.0) for text in texts]
    assert resemblances(pieces) == pytest.approx(np.array(exact), abs=0.12)
