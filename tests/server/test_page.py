"""The page, in Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from starlette.responses import HTMLResponse

from tests.samples import ids
from tests.server.calls import metrics
from twinseek.evaluation.labels import read_labels

MARKUP = """<img src=x onerror="document.title='ran'"><script>document.title='ran'</script></p><b>&amp;</b>"""
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        (pytest.fail if os.environ.get("TWINSEEK_TEST_SKIP_NOTHING") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, run):
    """Opens a server's page. When the test ends, it must have raised nothing, and asked nothing of another server."""
    faults = []

    def visit(client, path="/"):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda sent: str(client.base_url) in sent.url or faults.append(sent.url))
        page.goto(f"{client.base_url}{path}")
        return page

    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        yield visit
    assert faults == []


def search(page, query):
    page.get_by_label("Query").fill(query)
    page.keyboard.press("Enter")
    expect(page.locator("section[aria-busy=false][data-query]")).to_have_count(3)


def shown(page, mode):
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    return page.locator(f"section.{mode} .hit").evaluate_all("hits => hits.map((hit) => hit.dataset.id)")


def test_three_columns_follow_the_controls(visit, serve, index):
    class Reversing:
        def score(self, query, texts):
            return range(len(texts))

    page = visit(serve(index, defaults={"rerank": Reversing(), "rerank_weight": 1}))
    expect(page.locator("#about")).to_contain_text("3 documents")
    search(page, "card")
    assert shown(page, "hybrid") == ids(index.search("card"))[::-1]
    page.get_by_label("Rerank").uncheck()
    for mode in ("sparse", "dense", "hybrid"):
        assert shown(page, mode) == ids(index.search("card", mode=mode))
    expect(page.locator("section.sparse mark")).to_have_text(["card", "card"])

    page.get_by_label("Fusion").select_option("weighted")
    page.get_by_label("Alpha").fill("0.25")
    page.get_by_label("Filter").fill('{"team": "payments"}')
    page.get_by_label("Expected").fill("docs/merger")
    page.keyboard.press("Enter")
    page.reload()  # the address holds the form
    expect(page.locator("#notices")).to_contain_text("docs/merger: it is filtered out")
    hits = index.search("card", fusion="weighted", alpha=0.25, where={"team": "payments"})
    assert shown(page, "hybrid") == ids(hits)
    page.locator("section.hybrid .text").first.click()
    expect(page.locator(".open .details")).to_contain_text(f"Parts of the score, {hits[0].score:.3f}")


def test_faults_are_shown(visit, client):
    page = visit(client)
    search(page, "takeovr")
    expect(page.locator("#notices")).to_have_text("Searched for takeover: takeovr occurs nowhere.")
    for where, place, message in [("team=a", "#notices", "not JSON"), ('{"$x": 1}', "section.hybrid", "operator")]:
        page.get_by_label("Filter").fill(where)
        page.keyboard.press("Enter")
        expect(page.locator(place)).to_contain_text(message)
        assert shown(page, "hybrid") == []


def test_a_document_full_of_markup_shows_as_text(visit, client, index):
    text = f"😀 {MARKUP} zebra"
    index.add([{"id": MARKUP, "title": MARKUP, "text": text, "metadata": {MARKUP: MARKUP}}])
    page = visit(client)
    page.get_by_label("Expected").fill(MARKUP)
    search(page, f"zebra {MARKUP}")
    hit = page.locator("section.sparse .hit").first
    hit.get_by_role("button", name="Why").click()
    for part, content in {"h3": MARKUP, "cite": MARKUP, ".text": text, "dt >> nth=1": MARKUP}.items():
        expect(hit.locator(part)).to_have_text(content)
    expect(hit.locator("mark").last).to_have_text("zebra")
    expect(page.locator("#notices")).to_contain_text(MARKUP)
    assert page.locator("main :is(img, script, b), #notices :is(img, script)").count() == 0
    assert page.title().endswith("twinseek")


def test_marks_become_labels_that_evaluate_reads(visit, client, index, tmp_path):
    page = visit(client)
    for query, clicked in {"card": ["pci", "refunds", "refunds"], '=spring, "takeover"': ["docs/merger"]}.items():
        search(page, query)
        expect(page.locator("section.hybrid")).to_have_attribute("data-query", query)
        for id in clicked:
            page.locator(f"section.hybrid [data-id='{id}'] .relevant").click()
    page.reload()
    expect(page.locator("section.sparse .relevant")).to_have_attribute("aria-pressed", "true")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download 2 labels").click()
    download.value.save_as(labels := tmp_path / download.value.suggested_filename)
    assert [(query.text, query.grades) for query in read_labels(labels).queries] == [
        ("card", {"pci": 1}),
        ('=spring, "takeover"', {"docs/merger": 1}),
    ]
    assert "hybrid" in str(index.evaluate(labels))


def test_the_key_is_asked_for_once_and_serves_the_reference_too(visit, serve, index):
    page = visit(serve(index, api_key="secret"))
    for prompt, key in {"needs an API key": "wrong", "was refused": "secret"}.items():
        page.get_by_label(prompt).fill(key)
        page.keyboard.press("Enter")
    search(page, "card")
    page.get_by_role("link", name="API").click()
    page.locator("[data-path='/info']").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"documents": 3')


def test_a_narrow_screen_shows_one_column_at_a_time(visit, client, index):
    index.add([{"id": "w" * 300, "text": "card " + "w" * 300}])
    page = visit(client)
    page.set_viewport_size({"width": 360, "height": 740})
    search(page, "card")
    expect(page.locator("section:visible h2")).to_contain_text("Hybrid")
    page.locator("#tabs").get_by_text("Sparse").click()
    expect(page.locator("section:visible h2")).to_contain_text("Sparse")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_another_site_s_page_can_neither_read_nor_write(browser, run, client, index):
    async def site(scope, receive, send):
        await HTMLResponse("<p>Another site")(scope, receive, send)

    with browser.new_page() as page:
        page.goto(str(run(site).base_url))
        outcomes = page.evaluate(
            """(server) => Promise.allSettled([
                fetch(`${server}/documents/pci`),
                fetch(`${server}/documents/pci`, {method: "DELETE"}),
                fetch(`${server}/documents/delete`, {method: "POST", mode: "no-cors", body: '{"ids": ["pci"]}'}),
            ])""",
            str(client.base_url),
        )
    assert [outcome["status"] for outcome in outcomes[:2]] == ["rejected"] * 2
    assert (len(index), metrics(client)["twinseek_errors_total Forbidden"]) == (3, 3)
