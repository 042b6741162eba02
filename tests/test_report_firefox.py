"""The explorer of ``report.html`` in headless Firefox. It needs Selenium: Playwright 1.66 cannot drive Firefox ESR."""

import csv
import shutil
from urllib.parse import parse_qsl, urlencode

import pytest
from many_systems import SYSTEM_NAMES, score_many_systems
from typer.testing import CliRunner

import benchkit
from benchkit.cli import app

FIREFOX, GECKODRIVER = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
if not (FIREFOX and GECKODRIVER):
    pytest.skip("needs firefox and geckodriver on PATH", allow_module_level=True)
webdriver = pytest.importorskip("selenium.webdriver", reason="needs the package selenium")
support = pytest.importorskip("selenium.webdriver.support.ui")
TIMEOUT_S = 60


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("systems")
    return score_many_systems(directory, len(SYSTEM_NAMES), out=directory / "run")


@pytest.fixture(scope="module")
def download_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(download_directory):
    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)  # for Firefox's background requests
    options.set_preference("network.proxy.type", 0)
    options.set_preference("browser.download.folderList", 2)  # selects browser.download.dir
    options.set_preference("browser.download.dir", str(download_directory))
    with webdriver.Firefox(options, webdriver.FirefoxService(GECKODRIVER)) as driver:
        driver.implicitly_wait(TIMEOUT_S)
        yield driver


@pytest.fixture
def page(browser, run):
    """The browser, with a newly loaded report."""
    browser.get("about:blank")
    browser.get((run.folder / "report.html").as_uri())
    return browser


def find_element(page, selector):
    return page.find_element("css selector", selector)


def read_texts(page, selector):
    return page.execute_script("return [...document.querySelectorAll(arguments[0])].map(n => n.textContent)", selector)


def wait_until(page, condition, message):
    support.WebDriverWait(page, TIMEOUT_S, poll_frequency=0.05).until(lambda _: condition(), message)


def wait_for_word_count(page, word_count):
    prefix = f"{word_count:,} word"
    wait_until(page, lambda: "".join(read_texts(page, "dialog[open] h2")).startswith(prefix), f"expected {prefix!r}")


def test_user_text_is_escaped(page):
    assert set(SYSTEM_NAMES) <= set(read_texts(page, "#ranking tbody td:nth-child(2)"))
    assert read_texts(page, "main script, main b, main i") == []


def test_ranking_sorts_in_both_directions(page):
    orders = []
    for _ in range(2):
        find_element(page, "#ranking th .sort").click()
        orders.append([int(rank.rstrip("=")) for rank in read_texts(page, "#ranking tbody td:first-child")])
    assert len(set(orders[0])) > 1
    assert sorted(orders) == [sorted(orders[0]), sorted(orders[0], reverse=True)]


@pytest.mark.parametrize("selector", ["#confusions tbody", "#causes", "svg"])
def test_clicked_count_opens_that_many_words(run, page, selector):
    link = find_element(page, f"{selector} a")
    query = dict(parse_qsl(link.get_dom_attribute("href").partition("?")[2]))
    expected = benchkit.concordance(run, **query | {"both_ways": "both_ways" in query}, context=100)
    assert int(link.get_property("textContent")) == len(expected)
    (find_element(link, "text") if selector == "svg" else link).click()  # geckodriver cannot scroll to an SVG link
    wait_for_word_count(page, len(expected))
    sentences = expected["left"] + " " + expected["word"] + " " + expected["right"]
    assert read_texts(page, "dialog .sentence") == sentences[:25].tolist()


def test_filters_are_in_history_and_survive_reload(run, page):
    find_element(page, "nav .explore").click()
    support.Select(find_element(page, "[name=system]")).select_by_visible_text("hmm")
    find_element(page, "[name=word_pattern]").send_keys("wort..")
    filtered_count = len(benchkit.concordance(run, system="hmm", word_pattern="wort.."))
    wait_for_word_count(page, filtered_count)
    page.refresh()
    wait_for_word_count(page, filtered_count)
    page.back()
    wait_for_word_count(page, len(benchkit.concordance(run, system="hmm")))


def test_exported_csv_equals_output_of_command(run, page, download_directory, tmp_path):
    query = {"gold_tag": "=)", "system": "hmm"}
    page.execute_script("location.hash = arguments[0]", f"#words?{urlencode(query)}")
    wait_for_word_count(page, word_count := len(benchkit.concordance(run, **query)))
    page.find_element("xpath", "//dialog//header//*[text() = 'Export CSV']").click()
    wait_until(page, lambda: any(path.stat().st_size for path in download_directory.glob("*.csv")), "expected a file")
    options = ["--gold-tag", "=)", "--system", "hmm", "--out", str(tmp_path / "words.csv")]
    result = CliRunner().invoke(app, ["errors", str(run.folder), *options])
    assert result.exit_code == 0, result.output
    actual, expected = (
        list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
        for path in (*download_directory.glob("*.csv"), tmp_path / "words.csv")
    )
    assert actual == expected
    assert len(actual) == word_count > 0
