"""report.html in headless Chromium, opened from disk."""

from pathlib import Path

import pytest
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report import files
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.commands import next_step
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.model import Baseline
from selenium.webdriver.common.by import By

from tests.support.browser import start_browser
from tests.support.recorded import HOSTILE, NOW, UNREACHABLE, callers, mixed_fleet, registered, report_of, result

pytestmark = pytest.mark.system

FLEET = {
    "web10": registered("fast", 21),
    "web9": registered("xen", 1200, __clocksource_callers=callers(0.5)),
    "web2": registered("xen", 600),
    "db1": registered("hpet", 1400),
    "down": {"__clocksource_facts": UNREACHABLE},
}


class Page:
    def __init__(self, browser, directory):
        self.browser, self.directory = browser, str(directory)

    def open(self, report):
        files.prepare(self.directory)
        self.browser.get(Path(files.write(report, self.directory)["html"]).as_uri())

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def press(self, label):
        self.browser.find_element(By.XPATH, f"//table[@id='table']//button[.='{label}']").click()

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent)"
        return self.browser.execute_script(script, selector)

    @property
    def names(self):
        return self.texts("tr.host button")


@pytest.fixture(scope="module")
def browser():
    with start_browser() as driver:
        driver.set_window_size(1280, 900)
        yield driver


@pytest.fixture
def page(browser, tmp_path):
    yield Page(browser, tmp_path)
    assert browser.get_log("browser") == []  # no script error, and nothing that the page's policy had to block


def test_it_leads_with_the_answer_and_a_command_for_each_cause(page):
    report = report_of(FLEET)
    page.open(report)
    assert page.find("h1").text == "Clock reads are slow on 3 of 5 hosts"
    assert "0.50 CPU cores" in page.find("header").text
    assert page.texts("#causes .number") == ["2", "1", "1"]

    page.find(".copy").click()
    selected = page.browser.execute_script("return getSelection().toString()")
    assert selected == next_step(report.causes[0], report.invocation).command


def test_filtering(page):
    page.open(report_of(FLEET))
    page.find("#search").send_keys("WEB slow")
    assert page.names == ["web9", "web2"]
    page.find("[data-filter='state:unreachable']").click()
    assert page.names == ["down"]
    page.find("[data-filter^='cause:tsc_demoted']").click()
    assert page.names == ["db1"]
    page.find("#plot g.fast").click()
    assert page.names == ["web10"]
    page.find("#clear").click()
    assert len(page.names) == 5
    page.find("#search").send_keys("nothing")
    assert page.find("#matches").text == "0 of 5 hosts"


def test_sorting_is_by_number_with_blanks_last(page):
    page.open(report_of(FLEET))
    page.press("Read")
    assert page.names == ["web10", "web2", "web9", "db1", "down"]
    page.press("Read")
    assert page.names == ["db1", "web9", "web2", "web10", "down"]
    page.press("Host")
    assert page.names == ["db1", "down", "web2", "web9", "web10"]


@pytest.mark.parametrize(
    ("host", "evidence"), [("db1", "Marking TSC unstable"), ("web9", "kafka.service"), ("down", "Connection refused")]
)
def test_a_row_opens_into_its_evidence(page, host, evidence):
    page.open(report_of(FLEET))
    page.press(host)
    assert evidence in page.find(".evidence").text
    page.press(host)
    assert page.texts(".evidence") == []


def test_changes_since_the_baseline(page):
    earlier = report_of({**FLEET, "db1": registered("fast")})
    page.open(report_of(FLEET, baseline=Baseline("old.json", NOW, earlier.hosts)))
    assert page.texts("#changes td") == ["db1", "fast on tsc, 22 ns", "slow on hpet, 1,400 ns (tsc_demoted)"]
    page.find("[data-filter='change:regressed']").click()
    assert page.names == ["db1"]


def test_a_plan_shows_each_hosts_batch_test_diff_and_undo(page):
    fleet = {name: registered("xen", clocksource_result=result(check_mode=True)) for name in "abc"}
    plan = {"kind": "remediate", "check_mode": True, "state": "planned", "batches": [["c"], ["a", "b"]]}
    page.open(report_of(fleet, rollout={**plan, "stopped_by": []}))
    assert page.find("h1").text.startswith("Plan: 3 of 3 hosts would change")
    assert page.names == ["c", "a", "b"]
    page.find("[data-filter='batch:1']").click()
    page.press("c")
    for words in ('+ARGS="ro clocksource=tsc"', "1,204,331", "Run timekeeping.linux.revert."):
        assert words in page.find(".evidence").text


@pytest.mark.parametrize("in_rollout", [False, True])
def test_text_from_a_host_stays_text(page, in_rollout):
    diff = [{"path": HOSTILE, "before": "", "after": HOSTILE}]
    outcome = result("failed", code=HOSTILE, reason=HOSTILE, actions=[HOSTILE], undo=HOSTILE, diff=diff)
    host = registered("hpet", __clocksource_callers=callers(1, HOSTILE), clocksource_result=outcome)
    facts = host["__clocksource_facts"]["ansible_facts"]["ansible_clocksource"]
    facts["current"] = facts["advice"]["summary"] = facts["kernel_log"]["events"][0]["line"] = HOSTILE
    stop = {"host": HOSTILE, "code": HOSTILE, "reason": HOSTILE}
    rollout = {"kind": "revert", "check_mode": False, "state": "stopped", "batches": [[HOSTILE]], "stopped_by": [stop]}

    page.open(report_of({HOSTILE: host}, rollout=rollout if in_rollout else None, baseline=Baseline("", HOSTILE, [])))
    assert page.names == ["=1+1</script><img src=x onerror=alert(1)>{{ 6 * 7 }}\\x1b[2J\\u202e"]
    assert page.texts("img") == []
    assert "\u202e" not in page.find("body").text


def test_five_thousand_hosts(page):
    report = report_of(mixed_fleet(5000))
    page.open(report)
    assert (page.find("#matches").text, len(page.names)) == ("5,000 of 5,000 hosts", 100)
    page.find("#more").click()
    assert len(page.names) == 600

    page.press("Read")
    assert page.names[0] == min(report.hosts, key=lambda host: host.live.get("read_ns", 1e9)).name
    page.find("#search").send_keys("-4999")
    [name] = page.names
    page.press(name)
    assert "CLOCK_TAI" in page.find(".evidence").text


def test_it_fits_a_phone(page):
    page.open(report_of(FLEET))
    phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    width = page.browser.execute_script("return document.documentElement.scrollWidth")
    page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width <= 390
