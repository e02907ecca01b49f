import numpy as np
import pytest
from selectolax.lexbor import LexborHTMLParser

HOSTILE = '</title></td><script>alert(1)</script><img src=x> {{ 7*7 }} "\x1b[2J\u202e'


def test_the_plots_show_what_search_gives(index, world, tmp_path):
    labels = world.labels(12, vector=False) + world.labels(12, words=False)
    evaluation = index.evaluate(labels, metric="recall", k=3, rerank=False, report=tmp_path / "new" / "a.html")

    def recall(**options):
        found = [index.search(label["query"], 3, vector=label["vector"], **options) for label in labels]
        return np.mean(
            [label["relevant"][0] in [h.id for h in hits] for label, hits in zip(labels, found, strict=True)]
        )

    alpha, rrf, depth = evaluation.curves
    assert alpha.lines["weighted"] == pytest.approx([recall(fusion="weighted", alpha=a) for a in alpha.values])
    assert depth.lines["rrf"] == pytest.approx([recall(fusion="rrf", depth=d) for d in depth.values])
    assert rrf.lines["rrf"][rrf.values.index(60)] == pytest.approx(evaluation.mean("rrf"))

    figures = {
        f.css_first("figcaption").text(): f
        for f in LexborHTMLParser((tmp_path / "new" / "a.html").read_text()).css("figure")
    }
    assert list(figures) == [
        *(f"recall@3 against {setting}" for setting in ("alpha", "RRF's k", "depth")),
        *(f"auto minus {channel}" for channel in ("sparse", "dense")),
    ]
    heights = [-float(point.attributes["cy"]) for point in figures["recall@3 against alpha"].css("g.weighted circle")]
    assert np.corrcoef(heights, alpha.lines["weighted"])[0, 1] > 0.9999
    change, bars = evaluation.compare("auto", "sparse"), figures["auto minus sparse"]
    assert (len(bars.css(".gain")), len(bars.css(".loss"))) == (change.wins, change.losses)


def test_users_text_stays_text(index, world, tmp_path):
    index.add([{"id": HOSTILE, "text": "script", "vector": np.ones(16)}])
    label = {
        "query": HOSTILE,
        "relevant": ["d1", HOSTILE + "gone"],
        "tags": [HOSTILE],
        "vector": world.documents[1]["vector"],
    }
    evaluation = index.evaluate([label], rerank=False, report=tmp_path / "a.html", runs=tmp_path)
    page = LexborHTMLParser((tmp_path / "a.html").read_text())
    assert page.css("script, img, link, [src], [href]") == []
    assert any(cell.text().startswith(HOSTILE[:60]) for cell in page.css("td"))
    assert not {"\x1b", "\u202e"} & set(str(evaluation) + page.html)
    assert {len(line.split()) for line in (tmp_path / "auto.run").read_text().splitlines()} == {6}
