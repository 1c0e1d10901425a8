"""The HTML page, in Chromium."""

import shutil

import pytest

from culint.answers.matrix import Cell, Row
from culint.answers.records import State, Step, Story
from culint.cuda.toolkits import Target
from culint.output.matrix_page import page as render
from culint.source.files import Files
from culint.source.spans import Span
from support import culint, write

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")

MARKUP = "</script><img src=x onerror=alert(1)><!-- $title"
SOURCE = f"""__global__ void plain(int* x) {{ *x = 1; }}
__global__ void broken(int* x) {{
#if __CUDA_ARCH__ >= 900  // {MARKUP}
  *x = 1;
#endif
}}
void run(int* x) {{ plain<<<1, 1>>>(x); broken<<<1, 1>>>(x); }}
"""


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page. It may make no request of its own, and log nothing."""
    page, complaints, requests = browser.new_page(offline=True), [], []
    page.on("console", complaints.append)
    page.on("pageerror", complaints.append)
    page.on("request", requests.append)

    def open_text(text):
        write(tmp_path, {"matrix.html": text})
        page.goto((tmp_path / "matrix.html").as_uri())
        return page

    yield open_text
    page.close()
    assert (complaints, len(requests)) == ([], 1)


@pytest.fixture
def page(show, tmp_path):
    write(tmp_path, {"culint.toml": 'archs = "7.5;9.0"', "a.cu": SOURCE})
    return show(culint(tmp_path, "matrix", "--output-format", "html").out)


def names(page):
    return [text.split("\n")[0] for text in page.locator("tbody th").all_inner_texts()]


def test_searching_and_filtering(page):
    assert page.locator("tbody button").all_inner_texts() == ["works", "works", "empty", "works"]
    page.fill("#search", "A.CU pla")
    assert names(page) == ["plain"]
    page.fill("#search", "")
    page.check("#problems")
    assert names(page) == ["broken"]
    page.select_option("#gpu", "9.0")
    assert (names(page), page.inner_text("#count")) == ([], "0 of 2 rows")


def test_a_cell_opens_its_explanation_in_which_source_stays_text(page):
    page.click("button[data-state=empty]")
    story = page.inner_text("#story")
    assert "broken on 7.5: empty" in story and "a.cu:3" in story and MARKUP in story
    assert page.locator("img").count() == 0


def test_the_keyboard_alone(page):
    for key in ("/", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("#story h2") == "broken on 7.5: empty"
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#story h2") == "broken on 9.0: works"
    page.keyboard.press("Escape")
    assert page.is_hidden("#story") and page.inner_text(":focus") == "works"


def test_thousands_of_rows_are_made_only_as_they_are_wanted(show):
    span, gpus = Span(__file__, 0, 1), [Target(80), Target(90)]
    story = Story("k", gpus[0], State.WORKS, "", (Step("kernel", "", span),), "")
    cells = dict.fromkeys(gpus, Cell(State.WORKS, "", story))
    page = show(render([Row(f"k{n}", f"k{n}", span, cells) for n in range(2500)], gpus, Files(), MARKUP))
    assert page.locator("tbody tr").count() == 100 and page.title().startswith(MARKUP)
    page.locator("#more").scroll_into_view_if_needed()
    page.locator("tbody tr").nth(150).wait_for()
    page.fill("#search", "k2499")
    assert names(page) == ["k2499"]
