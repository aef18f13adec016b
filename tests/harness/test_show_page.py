"""The viewer's pages, in one headless Chromium."""

import os
import re
import shutil
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

from gclab import collectors

VIEWED = [each.name for each in collectors.builtin() if (each.folder / "view.c").exists()]
FLAGS = ("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
         "--disable-component-update --disable-sync --window-size=1280,720")

# Clicks through to the end, and returns each step's objects as {name: [status, x, y]}.
STEP_THROUGH = """
    const steps = [], scrub = document.getElementById("scrub");
    for (let left = Number(scrub.max); left >= 0; left--) {
        steps.push(Object.fromEntries([...document.querySelectorAll("[data-object]")].map(
            (each) => [each.dataset.object, [each.dataset.status,
                       each.firstChild.getAttribute("x"), each.firstChild.getAttribute("y")]])));
        document.getElementById("next").click();
    }
    return steps;"""


@pytest.fixture(scope="module")
def chromium():
    options = webdriver.ChromeOptions()
    for flag in [*FLAGS.split(), *(["--no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def visit(chromium, gclab, tmp_path):
    """Opens the page of a command and returns its output. The console must stay empty."""
    def run(*arguments, fragment=""):
        page = tmp_path / "page.html"
        done = gclab("show", *arguments, "-o", page)
        chromium.get(page.as_uri() + fragment)
        return done.stdout
    yield run
    assert chromium.get_log("browser") == []
    assert chromium.execute_script("return performance.getEntriesByType('resource')") == []


def element(chromium, name):
    return chromium.find_element(By.ID, name)


def moment(chromium):
    return int(element(chromium, "counter").text.split()[0])


def press(chromium, *keys):
    chromium.find_element(By.TAG_NAME, "body").send_keys(*keys)
    return moment(chromium)


@pytest.mark.parametrize("collector", VIEWED)
def test_the_last_frame_is_the_verifiers_live_set(chromium, visit, collector):
    narration = visit("reachability", "-c", collector, "--text", "--gc", "verify=on")
    verified = re.search("Reachable at the end: (.*)", narration)[1].split(", ")
    steps = chromium.execute_script(STEP_THROUGH)
    alive = [name for name, (status, _, _) in steps[-1].items() if status != "freed"]
    assert sorted(alive) == verified == ["child", "right", "root"]
    assert any(step.get("child", [""])[0] == "black" for step in steps)
    places = {(name, x, y) for step in steps for name, (_, x, y) in step.items()}
    assert len(places) == len(steps[-1]), "an object moved on the screen"


def test_controls(chromium, visit):
    visit("03-cheney", "-c", "copying", "-c", "marksweep", fragment="#3")
    last = int(element(chromium, "scrub").get_attribute("max"))
    assert [press(chromium, key) for key in (Keys.RIGHT, Keys.LEFT, Keys.END, Keys.HOME)] == [
        4, 3, last, 0]
    element(chromium, "scrub").click()
    middle = moment(chromium)
    assert abs(middle - last / 2) <= 1
    assert press(chromium, Keys.SHIFT, Keys.RIGHT) > middle + 1
    element(chromium, "back").click()

    link = chromium.execute_script("""HTMLAnchorElement.prototype.click = function () {
        window.saved = this.href; }; document.getElementById("save").click(); return saved;""")
    slide = ElementTree.fromstring(unquote(link.partition(",")[2]))
    assert {"copying", "marksweep"} <= set(slide.itertext())

    chromium.find_element(By.CSS_SELECTOR, "#choices input").click()
    assert len(chromium.find_elements(By.CSS_SELECTOR, "#stage svg")) == 1
    start = press(chromium, Keys.END, Keys.LEFT, Keys.LEFT)
    Select(element(chromium, "speed")).select_by_visible_text("fast")
    element(chromium, "play").click()
    WebDriverWait(chromium, 60, 0.1).until(lambda _: element(chromium, "play").text == "Play")
    assert moment(chromium) > start + 1


def test_the_quiz_asks_before_it_shows(chromium, visit):
    visit("03-cheney", "-c", "copying", "--quiz", fragment="#9")
    assert "Which objects will this find dead?" in element(chromium, "asked").text
    assert "expect dead" not in element(chromium, "listing").text
    for name in "xy":
        chromium.find_element(By.CSS_SELECTOR, f"[data-object={name}]").click()
    element(chromium, "check").click()
    assert element(chromium, "verdict").text.startswith("✓")
    press(chromium, Keys.RIGHT)
    assert element(chromium, "asked").text == "Which object is copied next?"
    chromium.find_element(By.XPATH, "//*[@id='answers']/button[.='b']").click()
    assert element(chromium, "verdict").text == "✗ No: the last answer was a."
    assert element(chromium, "score").text == "1 of 2 right"


def test_narration_stays_text(chromium, visit, tmp_path):
    words = "</script><img src=x onerror=alert(1)> {{ 1 }}"
    (tmp_path / "<i>.scenario").write_text(f"version 1\nsay {words}\n")
    visit(tmp_path / "<i>.scenario", "-c", "copying", fragment="#1")
    assert words in element(chromium, "stage").text
    assert not chromium.find_elements(By.CSS_SELECTOR, "img, i")


def test_a_map_plays(chromium, visit):
    visit("binarytrees", "--set", "depth=10", "--heap", "1M", "-c", "copying")
    assert "collections so far: 0" in element(chromium, "stage").text
    press(chromium, Keys.END)
    assert re.search("collections so far: [1-9]", element(chromium, "stage").text)
