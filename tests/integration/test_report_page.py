"""report.html in headless Chromium, opened from disk."""

import base64
import contextlib
import re
import subprocess
from pathlib import Path

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import Guard
from ansible_collections.timekeeping.linux.plugins.module_utils._trace.processes import Identity
from ansible_collections.timekeeping.linux.plugins.module_utils._units.installed import SELECT_SCRIPT
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.baseline import own_report, read_baseline
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.commands import Invocation, next_step
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.history import History
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.model import Baseline
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from tests.support.browser import start_browser
from tests.support.planned import HOOKS, LONG_ARGUMENT, plan_of, planned_fleet, planned_host
from tests.support.recorded import (
    HOSTILE,
    NOW,
    UNREACHABLE,
    audited,
    callers,
    mixed_fleet,
    mixed_hosts,
    publish,
    registered,
    report_of,
    result,
    unchecked,
)
from tests.support.simulator.fleet import Fleet
from tests.support.simulator.host import SimulatedHost
from tests.support.simulator.modules import run_module

pytestmark = pytest.mark.system

FLEET = {
    "web10": registered("fast", 21),
    "web9": registered("xen", 1200, __clocksource_callers=callers(0.5)),
    "web2": registered("xen", 600, group_names=["shop"], rack="row 7"),
    "db1": registered("hpet", 1400),
    "down": {"__clocksource_facts": UNREACHABLE},
}


# Each element, or piece of text, that reaches beyond the window or beyond the card that it is in.
CLIPPED = """
const beyond = (node) => {
  const range = document.createRange();
  range.selectNodeContents(node);
  const [own, frame] = [range, node.closest(".card, .group, body")].map((each) => each.getBoundingClientRect());
  return own.width > 0 && (own.right > Math.min(frame.right, innerWidth) + 1 || own.left < frame.left - 1);
};
const nodes = [...document.querySelectorAll("main :not(svg, svg *), main text")];
return nodes.filter(beyond).map((node) => node.textContent);
"""


# Of each line of a diff against its background, as WCAG defines it.
CONTRASTS = """
const light = (color) => {
  const [r, g, b] = color.match(/[0-9.]+/g).map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
};
const contrast = (line) =>
  light(getComputedStyle(line.parentNode).backgroundColor) / light(getComputedStyle(line).color);
return [...document.querySelectorAll("pre span")].map(contrast);
"""


def squeezed(text):
    return "".join(text.split())


class Page:
    def __init__(self, browser, directory):
        self.browser, self.directory = browser, str(directory)

    def open(self, report):
        self.visit(Path(publish(report, self.directory)["html"]).as_uri())

    def audit(self, fleet, **options):
        """Opens a report that is compared with each host's last audit, as a real one is."""
        history = History(Invocation(self.directory))
        baseline, __ = read_baseline(own_report(self.directory), self.directory, history, fleet, lambda host: host)
        self.open(report_of(fleet, self.directory, baseline=baseline, **options))

    def visit(self, address):
        self.browser.get("about:blank")  # or a new fragment would not load the page anew
        self.browser.get(address)

    def type(self, text):
        self.find("#search").send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE, text)

    def expect(self, names):
        """Back and Forward take effect a moment later."""
        WebDriverWait(self.browser, 20, 0.05).until(lambda __: self.names == names)

    def printed(self):
        """The text of each A4 page, without blanks, since a line may break anywhere."""
        pdf = base64.b64decode(self.browser.execute_cdp_cmd("Page.printToPDF", {"preferCSSPageSize": True})["data"])
        assert b"(A4)" in subprocess.run(["pdfinfo", "-"], input=pdf, capture_output=True, check=True).stdout
        text = subprocess.run(["pdftotext", "-layout", "-", "-"], input=pdf, capture_output=True, check=True).stdout
        return [squeezed(re.sub(r"\d+ ?/ ?\d+\s*\Z", "", sheet)) for sheet in text.decode().split("\f")[:-1]]

    @contextlib.contextmanager
    def window(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        try:
            yield
        finally:
            self.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

    def found_by(self, text):
        self.type(text)
        return sorted(self.names)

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
    assert [squeezed(row) for row in page.texts("#payers tbody tr")] == ["kafka.service10.50", "shop1of1unknown"]
    assert page.texts("#causes .number") == ["2", "1", "1"]

    page.find(".copy").click()
    selected = page.browser.execute_script("return getSelection().toString()")
    assert selected == next_step(report.causes[0], report.invocation).command
    for is_reset in (False, True):
        WebDriverWait(page.browser, 20, 0.05).until(
            lambda __, is_reset=is_reset: (page.find(".copy").text == "Copy") == is_reset
        )


def test_a_chip_shows_all_its_hosts_and_takes_the_focus_to_the_hosts(page):
    page.open(report_of(FLEET))
    page.type("down")
    page.find("[data-filter='verdict:slow']").click()
    assert (page.names, page.browser.switch_to.active_element.text) == (["web9", "db1", "web2"], "Hosts")
    assert page.found_by("WEB") == ["web2", "web9"]
    page.find("[data-filter^='card:tsc_demoted']").click()
    assert page.names == ["db1"]
    page.find("[data-filter='service:kafka.service']").click()
    assert page.names == ["web9"]
    page.find("#clear").click()
    assert len(page.names) == 5
    page.type("nothing")
    assert page.find("#matches").text == "0 of 5 hosts"


def test_typed_words_match_fields(page):
    waiting = registered("fast", clocksource_result=result(reboot_required=True))
    page.open(report_of({**FLEET, "waiting": waiting}, group_by=["rack"]))
    expected = {
        "fast": ["waiting", "web10"],
        "faster": ["web9", "web2"],
        "WEB slow": ["web9", "web2"],
        "wrong": [],
        "kafka": ["web9"],
        "java": ["web9"],
        "process:jav": ["web9"],
        "service:kafka": ["web9"],
        "group:shop": ["web2"],
        "name:shop": [],
        'rack:"row 7"': ["web2"],
        "awaits a reboot": ["waiting"],
    }
    for text, names in expected.items():
        page.type(text)
        assert page.names == names, text


def test_the_address_serves_a_link_a_reload_and_back(page):
    page.open(report_of(FLEET))
    everyone = page.names
    page.find("[data-filter='verdict:slow']").click()
    page.find("#search").send_keys("web")
    page.press("Read")
    page.press("web9")
    address = page.browser.current_url
    assert address.endswith("#only=verdict:slow&q=web&sort=-read&open=web9")

    def shown():
        typed = page.find("#search").get_attribute("value")
        return page.names, typed, page.find("#clear").text, page.texts("th[aria-sort]"), page.find(".evidence").text

    before = shown()
    page.browser.refresh()
    assert shown() == before
    page.browser.back()
    for names in (["web9", "web2"], ["web9", "db1", "web2"], everyone):
        page.browser.back()
        page.expect(names)
    assert (page.texts(".evidence"), page.find("#search").get_attribute("value")) == ([], "")
    page.visit(address)
    assert shown() == before

    page.visit(address.partition("#")[0] + "#sort=nothing&open=nobody&only=%3Cimg+src%3Dx%3E%")
    assert (page.names, page.texts("img"), page.find("#clear").text[:17]) == ([], [], "Only <img src=x>%")
    assert page.find("#not-found").text == "This report has no host named nobody."

    page.visit(address.partition("#")[0] + "#only=verdict:fast&open=web9")
    assert page.find("#filtered-out").text == "The filter hides web9. Clear the filter"
    page.find("#filtered-out button").click()
    assert ("kafka.service" in page.find(".evidence").text, page.find("#filtered-out").text) == (True, "")


def test_the_bars_of_the_plot_work_by_keyboard(page):
    page.open(report_of(FLEET))
    page.browser.execute_script("document.querySelector('#plot g').focus()")
    for key in (Keys.TAB, Keys.ARROW_RIGHT, Keys.ENTER):
        page.browser.switch_to.active_element.send_keys(key)
    assert page.names == ["web9"]
    page.browser.refresh()
    assert (page.names, page.find("#clear").text[:18]) == (["web9"], "Only xen, 1,200 ns")


def test_sorting_is_by_number_with_blanks_last(page):
    page.open(report_of(FLEET))
    page.press("Read")
    assert page.names == ["db1", "web9", "web2", "web10", "down"]
    page.press("Read")
    assert page.names == ["web10", "web2", "web9", "db1", "down"]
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


def test_the_second_audit_counts_its_changes_and_links_to_the_first_which_is_superseded(page):
    page.audit({**FLEET, "db1": registered("fast"), "web10": registered("xen")})
    page.audit(FLEET)
    assert page.texts("#since button") == ["1 became slow", "1 became fast"]
    before, now = "fast on tsc, 22 ns, watched by kernel", "slow on hpet, 1,400 ns (tsc_demoted)"
    assert page.texts("#changes td")[:3] == ["db1", before, now]
    page.find("#since [data-filter='change:regressed']").click()
    assert page.names == ["db1"]
    page.find("#contents [href='#changes']").click()
    assert (page.browser.switch_to.active_element.get_attribute("id"), page.names) == ("changes", ["db1"])

    page.audit(FLEET)
    assert (page.texts("#superseded"), page.find("#since").text.endswith("nothing has changed.")) == ([], True)
    for __ in range(2):
        page.find("#since a.earlier").click()
    assert page.find("#superseded").text.startswith("This report is superseded.")
    listed = re.search(r"--limit @(\S+)", page.texts(".command code")[0])[1]
    assert Path(listed).read_text().split() == ["web10", "web2", "web9"]
    page.find("#superseded a").click()
    assert page.browser.current_url == Path(page.directory, "report.html").as_uri()


def test_both_causes_of_a_host_its_watcher_and_its_share_of_a_service(page):
    kafka, redis = Identity("java", "kafka.service"), Identity("redis-server", "redis.service")
    page.open(
        report_of(
            {
                "busy": registered("xen", __clocksource_callers=callers(2, shares={kafka: 0.1, redis: 0.9})),
                "broker": registered("xen", __clocksource_callers=callers(1, shares={kafka: 1})),
                "late": audited("xen", ahead_s=-90.0),
                "bare": audited("fast", watchdog=False),
                "guarded": audited("fast", watchdog=False, guard=Guard(version="3.0.0")),
                "told": audited("fast", guard=Guard(version="3.1.0", action="report")),
            }
        )
    )
    offset, reads = page.texts("#causes .group")[:2]
    assert ("chronyc makestep" in offset, "Plan the fix" in reads) == (True, True)
    assert page.texts("tr.host .cause")[:2] == ["clock_offset_wrong", "faster_source_available"]
    assert page.texts("#watchers .dotted") == ["1 nobody", "1 guard", "1 kernel"]
    expected = {"watched_by:nobody": ["bare"], "guard:3.0.0": ["guarded"], "guard:report": ["told"], "unknown": []}
    assert {text: page.found_by(text) for text in expected} == expected

    for select in (page.find("[data-filter='service:kafka.service']").click, lambda: page.type("service:kafka")):
        select()
        assert page.names == ["broker", "busy"]
        assert page.texts("tr.host [data-title='Cores of kafka.service']") == ["1.000", "0.200"]
        page.browser.execute_script("document.getElementById('clear').click()")
    page.type("")
    assert page.names[:3] == ["late", "busy", "broker"]


def test_a_plan_shows_each_hosts_batch_test_diff_and_undo(page):
    fleet = {name: registered("xen", clocksource_result=result(check_mode=True)) for name in "abc"}
    plan = {"kind": "remediate", "check_mode": True, "state": "planned", "batches": [["c"], ["a", "b"]]}
    page.open(report_of(fleet, rollout={**plan, "stopped_by": []}))
    assert page.find("h1").text.startswith("Plan: 3 of 3 hosts would change")
    assert (page.find(".group h3").text, page.names) == ("Would change: c, a, b", ["c", "a", "b"])
    page.find("[data-filter='batch:1']").click()
    page.press("c")
    for words in ("+clocksource=tsc", "1,204,331", "timekeeping.linux.revert -i hosts.ini --limit c "):
        assert words in page.find(".evidence").text


def test_a_printed_plan_has_all_of_every_host_and_each_shared_text_once(page, tmp_path):
    fleet = planned_fleet(tmp_path / "hosts", 82)
    long_diff = [{"path": "/boot/grub/grub.cfg", "before": "", "after": "".join(f"line {n}.\n" for n in range(200))}]
    lengthy = next(name for name in fleet if name.startswith("live"))
    fleet[lengthy] = {
        **fleet[lengthy],
        "clocksource_result": fleet[lengthy]["clocksource_result"] | {"diff": long_diff},
    }
    page.open(plan_of(fleet, command="ansible-playbook timekeeping.linux.remediate -e clocksource_plan=plan.json"))
    page.type("warped")
    pages = page.printed()
    first_sheet = next(number for number, text in enumerate(pages) if text.startswith("All82hosts"))
    assert ("clocksource_plan=plan.json" in pages[0], len(pages) <= 100) == (True, True)
    assert "".join(pages).count(f"+++/{SELECT_SCRIPT}") == 1

    # Each page begins with a host's name, and what follows a name is that host's.
    title = re.compile(rf"({'|'.join(map(re.escape, fleet))})(?:wouldchange[a-z]+?batch\d|refused|unchanged)")
    sheets = dict.fromkeys(fleet, "")
    for text in pages[first_sheet:]:
        ahead, *parts = title.split(text.removeprefix("All82hosts"))
        assert ahead == ""
        for name, part in zip(parts[::2], parts[1::2], strict=True):
            sheets[name] += part

    expected = {
        "live": ["Switch from hpet to tsc.", "No reboot is needed.", "Verdict pass"],
        "later": ["No reboot now.", f"+{LONG_ARGUMENT} clocksource=tsc", "Verdict pass"],
        "rebooting": ["The rollout reboots the host.", "-clocksource=hpet", *HOOKS.values()],
        "warped": ["The TSC failed the warp test", "Verdict fail"],
        "fast": ["reads on tsc are fast"],
    }
    for name, sheet in sheets.items():
        kind = name.partition("-")[0]
        whole = sheet + "".join(text for other, text in sheets.items() if f"Asfor{other}:" in sheet)
        undo = [f"revert -i hosts.ini --limit {name} --become"] * (kind not in ("warped", "fast"))
        assert [words for words in expected[kind] + undo if squeezed(words) not in whole] == [], name
    assert "".join(f"+line{n}." for n in range(200)) in sheets[lengthy]


def test_a_printed_audit_has_every_row_that_it_counts(page):
    fleet = mixed_fleet(150)
    page.open(report_of(fleet))
    rows = "".join(page.printed()).partition("150of150hosts")[2]
    assert [name for name in fleet if name not in rows] == []
    assert len(page.names) == 100


@pytest.mark.parametrize("in_rollout", [False, True])
def test_text_from_a_host_stays_text(page, in_rollout):
    diff = [{"path": HOSTILE, "before": "", "after": HOSTILE}]
    outcome = result("failed", code=HOSTILE, reason=HOSTILE, actions=[HOSTILE], undo=HOSTILE, diff=diff)
    outcome["hooks"] = {HOSTILE: HOSTILE}
    host = registered("hpet", __clocksource_callers=callers(1, HOSTILE), clocksource_result=outcome)
    host |= {"group_names": [HOSTILE], "rack": HOSTILE}
    facts = host["__clocksource_facts"]["ansible_facts"]["ansible_clocksource"]
    facts["current"] = facts["advice"]["summary"] = facts["kernel_log"]["events"][0]["line"] = HOSTILE
    stop = {"host": HOSTILE, "code": HOSTILE, "reason": HOSTILE}
    rollout = {"kind": "revert", "check_mode": False, "state": "stopped", "batches": [[HOSTILE]], "stopped_by": [stop]}
    rollout |= {
        "command": HOSTILE,
        "planned_against_done": [dict.fromkeys(("host", "planned", "done", "reason"), HOSTILE)],
    }

    options = {"rollout": rollout if in_rollout else None, "baseline": Baseline("", HOSTILE, [])}
    page.open(report_of({HOSTILE: host}, group_by=["rack"], **options))
    page.find("[data-filter^='rack:']").click()
    assert len(page.texts("#against td")) == 4 * in_rollout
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
    assert page.names[0] == max(report.hosts, key=lambda host: host.read_ns or 0).name
    page.press("Cores")
    assert page.names[0] == max(report.hosts, key=lambda host: host.cores or 0).name
    page.find("#search").send_keys("-4999")
    [name] = page.names
    page.press(name)
    assert "CLOCK_TAI" in page.find(".evidence").text

    page.visit(f"{page.browser.current_url.partition('#')[0]}#open={report.hosts[-1].name}")
    assert (len(page.names), page.names[-1], len(page.texts(".evidence"))) == (101, report.hosts[-1].name, 1)


@pytest.mark.parametrize("kind", ["audit", "plan"])
def test_nothing_is_clipped_on_a_laptop_or_a_phone(page, tmp_path, kind):
    if kind == "plan":
        compared = [
            {"host": "db1.eu-west-1.example.net", "planned": "Switch.", "done": "left alone", "reason": "Changed."}
        ]
        report = plan_of(planned_fleet(tmp_path / "hosts", 5), planned_against_done=compared)
    else:
        fleet = {f"{name}.prod.eu-west-1.compute.internal.example.net": host for name, host in mixed_fleet(15).items()}
        fleet |= {kind: registered(kind) for kind in ("arm", "forced")} | FLEET
        report = report_of(fleet, group_by=["zone"], baseline=Baseline("", NOW, report_of(FLEET).hosts))
    page.open(report)
    page.browser.execute_script(
        "document.querySelectorAll('tr.host').forEach((row) => row.click());"
        "document.querySelectorAll('details').forEach((details) => (details.open = true));"
    )
    for width in (1280, 1024, 768, 360):
        with page.window(width, 800):
            assert page.browser.execute_script(CLIPPED)[-3:] == [], width
            assert page.browser.execute_script("return document.documentElement.scrollWidth") <= width


def test_the_leading_cause_and_its_command_are_on_the_first_screen(page):
    page.audit(dict(mixed_hosts(400, seed=1)))
    guarded = audited("fast", watchdog=False, guard=Guard(version="3.0.0"))
    page.audit(mixed_fleet(400) | {"db1": registered("wrong"), "db2": unchecked(), "db3": guarded}, group_by=["zone"])
    for width, height, screens in ((1366, 657, 1), (360, 640, 2)):
        with page.window(width, height):
            command = page.find("#causes .group:first-of-type .command").rect
            assert command["y"] + command["height"] <= min(screens * height, page.find("#payers").rect["y"]), width
            assert page.find("#since").rect["y"] < command["y"]


def test_right_wrong_and_unknown_time_are_counted_found_and_printed(page):
    wrong = registered("wrong")
    wrong["__clocksource_facts"]["ansible_facts"]["ansible_clocksource"]["verdict"] = "slow"
    page.open(
        report_of({"good": registered("xen"), "bad": wrong, "a": unchecked(), "b": unchecked(order="ok", rate="ok")})
    )
    assert page.find("h1").text == "Time is wrong on 1 of 4 hosts, and clock reads are slow on 2"
    assert page.texts("#speeds .dotted") == ["2 slow", "2 fast"]
    assert page.texts("#times .dotted") == ["1 wrong", "2 unknown", "1 right"]
    expected = {"slow": ["bad", "good"], "right": ["good"], "unknown": ["a", "b"], "missing:rate": ["a"]}
    assert {text: page.found_by(text) for text in expected} == expected
    page.find("[data-filter='time:unknown']").click()
    assert page.texts("tr.host [data-title=Time]") == ["unknown order, rate, offset", "unknown offset"]
    assert squeezed("Evidence is missing for order on 1, rate on 1, offset on 2") in page.printed()[0]


def test_old_facts_show_their_own_date(page):
    report = report_of({"old": registered("fast"), "new": registered("fast")})
    report.hosts[1].audited_at = "2025-03-01T00:00:00Z"
    page.open(report)
    assert page.find("#age").text.endswith("1 host were gathered before this run, the oldest at 2025-03-01T00:00:00Z.")
    assert page.texts("tr.host [data-title=Audited]") == ["", "2025-03-01"]
    assert page.found_by("audited earlier") == ["old"]


def test_a_plans_cards_have_its_warnings_and_its_filters_mean_what_they_say(page, tmp_path):
    fleet = {name.partition("-")[0]: host for name, host in planned_fleet(tmp_path / "hosts", 5).items()}
    fleet["skewed"] = registered("wrong", clocksource_result=result("refused", code="changed_since_plan", diff=[]))
    fleet["falls"] = planned_host(tmp_path / "falls", {"skewed": True}, {"runtime": True})
    checked = run_module(SimulatedHost(tmp_path / "falls"), "clocksource_facts", {"checks": True}, False)
    fleet["falls"]["__clocksource_facts"] = checked
    page.open(plan_of(fleet))
    assert [title.partition(",")[0] for title in page.texts("#rollout h3")[:4]] == [
        *("Refused: skewed", "Refused: warped", "Would change: falls", "Would change: rebooting")
    ]
    assert (page.texts("#rollout .group pre"), page.texts("[data-filter='is:reboot']")) == ([], ["1 reboot"])
    assert sum(f"+++ /{SELECT_SCRIPT}" in diff for diff in page.texts("#diffs pre")) == 1
    page.press("falls")
    assert "Warp test of the clock on tscVerdictfail" in page.texts(".evidence")[0]
    cards = page.find("#rollout").text
    for words in (
        "Time is wrong on skewed: The clock runs at the wrong rate.",
        ": tsc=reliable turns off",
        *HOOKS.values(),
    ):
        assert words in cards
    expected = {"reboot": ["rebooting"], "would await a reboot": ["later"], "changed": []}
    assert {text: page.found_by(text) for text in expected} == expected
    assert min(page.browser.execute_script(CONTRASTS)) >= 4.5


def test_a_stopped_rollout_says_what_changed_how_to_continue_and_what_to_undo(page, ansible):
    fleet = Fleet(ansible)
    fails = fleet.hook("fails", {"ansible.builtin.fail": {"msg": "the node is not ready"}})
    fleet.add("canary", current="hpet")
    fleet.add("hooked", {"clocksource_after_reboot": fails}, current="hpet")
    fleet.add("dead", current="hpet", never_returns=True)
    fleet.add("demoted", current="hpet", demote_on="switch")
    fleet.add("sick", {"clocksource_after_change": fails}, current="hpet")
    fleet.add("later", current="hpet")
    fleet.add("warped", current="hpet", tsc_test="fail")
    run, __ = fleet.rollout("remediate", persist="true", reboot="true", batches="4")
    page.visit((ansible.directory / "clock-report/report.html").as_uri())
    headline = (
        "Rollout stopped: 2 of 7 hosts changed, 1 of which then failed, 1 in an unknown state, 1 still to be rebooted"
    )
    assert (page.find("h1").text, f"{headline}." in run.output) == (headline, True)
    assert "run the same command again" in page.find("#continue").text

    cards = {card.partition(": ")[2].split()[0]: card for card in page.texts("#rollout .group > div")}
    assert sorted(name for name, card in cards.items() if "To undo" in card) == ["canary", "dead", "hooked"]
    assert ("Whether the host is up" in cards["dead"], "No reboot now" in cards["dead"]) == (True, False)
    assert ("Planned, and rolled back:" in cards["demoted"], "Planned" in cards["canary"]) == (True, False)
    assert (page.found_by("changed"), page.found_by("awaits a reboot")) == (["canary", "hooked"], ["sick"])
    assert ("It needs one more reboot" in cards["sick"], "sick" in page.found_by("reboot")) == (True, True)

    page.find("#stopped .copy").click()
    undone = re.search(r"--limit @(\S+)", page.browser.execute_script("return getSelection().toString()"))[1]
    assert (ansible.directory / undone).read_text().split() == ["canary", "dead", "hooked"]
    page.type("")
    page.press("hooked")
    page.find(".evidence .copy").click()
    assert "revert -i inventory.yml --limit hooked" in page.browser.execute_script("return getSelection().toString()")

    running = {"kind": "remediate", "check_mode": False, "state": "running", "batches": [["a"]], "stopped_by": []}
    page.open(report_of({"a": registered("xen")}, rollout=running))
    assert page.find("h1").text.startswith("Rollout not finished")
    assert "If it was interrupted, run the same command again." in page.find("#continue").text
