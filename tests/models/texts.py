"""Texts of the kinds that reach a model."""

from pathlib import Path

PARAGRAPHS = [
    paragraph
    for page in sorted(Path(__file__).parents[2].glob("examples/handbook/*.md"))
    for paragraph in page.read_text().split("\n\n")
    if not paragraph.startswith("#")
]
QUERIES = ["How are card numbers protected?", "DCS-1100", "refund", "my dishwasher will not drain, what now"]
ODD = [
    "",
    " ",
    "a",
    "?!",
    "  spaces\tand\r\nlines \n",
    "nul\0 and \x1b[31mescape",
    "Größe naïve CAFÉ cafe\u0301 ﬁne Ｗｉｄｅ İstanbul",
    "退货需要在三十天内提出。返品は30日以内です。",
    "Как вернуть товар? كيف أعيد المنتج؟ मैं सामान कैसे लौटाऊँ?",
    "👩‍👩‍👧 🎉 zero\u200bwidth \ufeff",
    "[CLS] [SEP] <s> </s> [MASK] <unk>",
    "for (int i = 0; i < n; ++i) { total += x[i] * 0x1F; }",
    "4111 1111 1111 1111 2024-02-29T23:59:60Z",
    "z" * 150,
    "the " * 100,
    "-" * 100,
]
