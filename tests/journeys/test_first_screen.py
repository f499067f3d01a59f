"""The verdict and the four linked views, on a laptop's screen."""

import re

import pytest
from playwright.sync_api import expect

import engine
from engine.reviews.links import link_url
from engine.reviews.view import View
from engine.tables.samples import SAMPLES
from tests.browser import go_to, settle

# Words, and not figures, that can be seen without scrolling.
_VISIBLE_WORDS = """main => {
    const words = (node) => {
        if (node.nodeType !== Node.TEXT_NODE) return [...(node.shadowRoot ?? node).childNodes].flatMap(words);
        const range = new Range();
        range.selectNode(node);
        const { top, width } = range.getBoundingClientRect();
        const isIcon = node.parentElement?.closest('[data-testid="stIconMaterial"]');
        if (node.parentElement?.offsetWidth === 1) return []; // for screen readers alone
        const seen = width > 1 && top < innerHeight && !isIcon;
        return seen ? node.data.split(/\\s+/).filter((word) => /\\p{L}/u.test(word)) : [];
    };
    return words(main);
}"""


def opened(visitor, server, sample="default"):
    page = visitor(link_url(server.url, View("compare", SAMPLES[sample].settings, (), sample)))
    page.set_viewport_size({"width": 1280, "height": 800})
    settle(page)
    return page


def matrix(page, model):
    return page.locator(".matrices table").filter(has_text=model)


def counts(sample, model, **settings):
    confusion = engine.compare(engine.load_sample(sample), **settings).to_dict()["models"][model]["confusion"]
    return [f"{count:,}" for row in confusion for count in row]


@pytest.mark.parametrize("sample", ["default", "breast-cancer", "penguins"])
def test_it_fits_without_scrolling_in_about_eighty_words(server, visitor, sample):
    page = opened(visitor, server, sample)
    expect(page.locator(".ff-overview figure > svg")).to_have_count(3)
    for view in page.locator(".ff-answer, .ff-overview figure, .matrices table").all():
        expect(view).to_be_in_viewport(ratio=0.99, timeout=5000)
    assert page.locator(".ff-answer").inner_text().count(".") == 1
    assert 60 < len(page.get_by_test_id("stMain").evaluate(_VISIBLE_WORDS)) < 90


@pytest.mark.parametrize("chart", ["Errors by threshold", "ROC curves"])
def test_a_drag_on_a_curve_moves_the_matrices_and_boundaries_before_the_server_hears(server, visitor, chart):
    page, sent = opened(visitor, server), []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    page.reload()
    settle(page)
    boundaries = page.locator(".boundary")
    before, figure = (
        boundaries.evaluate_all("all => all.map(it => it.getBBox().x)"),
        page.locator("figure", has_text=chart),
    )
    figure.locator('.dot[data-model="logistic"]').first.hover()
    dot, frames = figure.locator('.dot[data-model="logistic"]').first.bounding_box(), len(sent)
    page.mouse.down()
    across, up = (-60, 0) if chart == "Errors by threshold" else (10, -80)
    page.mouse.move(dot["x"] + across, dot["y"] + up, steps=5)
    threshold = float(page.locator("output").inner_text())
    expected = counts("default", "lda", target="default", features=["balance", "student"], threshold=threshold)
    assert threshold < 0.3
    expect(matrix(page, "LDA").locator(".count")).to_have_text(expected)
    moved = boundaries.evaluate_all("all => all.map(it => it.getBBox().x)")
    assert [now < then - 5 for now, then in zip(moved, before, strict=True)] == [True] * 4
    assert 0 < frames == len(sent)

    page.mouse.up()
    expect(page).to_have_url(re.compile(rf"threshold={threshold}(&|$)"))
    settle(page)
    expect(matrix(page, "LDA").locator(".count")).to_have_text(expected)
    assert boundaries.evaluate_all("all => all.map(it => it.getBBox().x)") == pytest.approx(moved, abs=0.2)


def test_a_model_comes_forward_everywhere_and_a_cell_opens_its_rows(server, visitor):
    page = opened(visitor, server)
    matrix(page, "QDA").get_by_role("button", name="QDA").click()
    expect(page).to_have_url(re.compile("model=qda"))
    settle(page)
    for figure in page.locator("figure").all():
        assert figure.locator('[data-model="qda"]').count() > figure.locator('.behind [data-model="qda"]').count() == 0
        assert figure.locator('[data-model="lda"]').count() == figure.locator('.behind [data-model="lda"]').count() > 0
    missed = matrix(page, "LDA").locator(".count").nth(2)
    rows = missed.inner_text()
    missed.dblclick()
    expect(page.get_by_test_id("stMain")).to_contain_text(f"{rows} rows of 'Yes' that LDA misses")
    go_to(page, "Compare")
    expect(matrix(page, "LDA").get_by_role("button", pressed=True)).to_be_visible()


def test_among_three_classes_a_cell_opens_its_rows(server, visitor):
    page = opened(visitor, server, "iris")
    expected = counts("iris", "nb", target="species")
    cells = matrix(page, "Naive Bayes").locator(".count")
    expect(cells).to_have_text(expected)
    cells.nth(7).click()
    expect(page.get_by_test_id("stMain")).to_contain_text(f"{expected[7]} rows of 'virginica' that naive Bayes calls")


def test_the_keyboard_reaches_the_threshold(server, visitor):
    page = opened(visitor, server)
    page.get_by_role("tab", name="Overview").focus()
    page.keyboard.press("Tab")
    expect(page.get_by_role("slider", name="Threshold")).to_be_focused(timeout=5000)
    page.keyboard.press("PageDown")
    expect(page).to_have_url(re.compile("threshold=0.4"))
