"""Fleets whose hosts have two causes, muted ones, and every kind of watcher."""

import csv
import json
import re
import shlex
from collections import Counter

from ansible_collections.timekeeping.linux.plugins.module_utils._front_end import as_typed
from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import Guard
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report import csv_file, page, terminal
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.commands import Invocation, next_step
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.model import Baseline, Report
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.reboots_and_hooks import alerts
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.recorded import KINDS, NOW, UNREACHABLE, audited, host_of, registered, report_of, unchecked

SETS_THE_CLOCK = {"chronyd": "chronyc makestep", "ntpd": "Restart ntpd"}
GUARDS = [
    Guard(version="3.0.0"),
    Guard(version="3.0.0", action="report"),
    Guard(version="3.0.0", native_code=False),
    Guard(),
]
ANSWERING = st.builds(
    audited,
    st.sampled_from(sorted(KINDS)),
    ahead_s=st.sampled_from([0.0, 90.0]),
    daemon=st.sampled_from(sorted(SETS_THE_CLOCK)),
    wrong_rate=st.sampled_from([False, False, True]),
    guard=st.sampled_from([None, *GUARDS]),
    watchdog=st.booleans(),
)
MUTED = st.sampled_from([[], [], ["faster_source_available"], ["clock_offset_wrong"], ["clock_rate_wrong"]])
HOSTS = st.tuples(st.one_of(ANSWERING, ANSWERING, st.just({"__clocksource_facts": UNREACHABLE})), MUTED)


def report_with_muting(drawn):
    hosts = [host_of(f"h{number}", variables) for number, (variables, __) in enumerate(drawn)]
    for host, (__, codes) in zip(hosts, drawn, strict=True):
        host.muted = [finding.code for finding in host.findings if finding.code in codes]
    return Report(hosts, NOW, Invocation("out", ["hosts.ini"]))


def published_advice(host):
    """Straight from the host's facts, and so not by the report's own rules."""
    leading = (host.records()["facts"] or {}).get("advice")
    return [advice for advice in (leading, leading and leading["also"]) if advice and advice["code"]]


def require_fitting_command(report, host, advice):
    [cause] = [cause for cause in report.causes if cause.code == advice["code"] and host.name in cause.names]
    words = shlex.split(next_step(cause, report.invocation).command)
    assert host.name in report.lists[words[words.index("--limit") + 1].removeprefix("@out/by-cause/")]
    is_fix = "timekeeping.linux.remediate" in words
    assert (is_fix, is_fix and "--check" in words) == (advice["settings"] is not None,) * 2
    if is_fix:
        variables = {word for word in words if re.match("clocksource_(?!report_)", word)}
        assert variables == {f"clocksource_{name}={as_typed(value)}" for name, value in advice["settings"].items()}
    if advice["action"] == "synchronize":
        assert SETS_THE_CLOCK[host.facts.correctness.daemon] in cause.summary

    # No other host of its group decides its command.
    [alone] = [each for each in Report([host], NOW, report.invocation).causes if each.code == cause.code]
    assert next_step(alone, report.invocation) == next_step(cause, report.invocation)


def counts_of_rows(rows):
    counted = Counter()
    for row in rows:
        counted[f"verdict:{row['verdict'] or row['status']}"] += 1
        counted["time:" + {"ok": "right", "wrong": "wrong"}.get(row["correctness"], "unknown")] += 1
        counted["is:fixable"] += row["fixable"] == "true"
        counted[f"watched_by:{row['watched_by']}"] += bool(row["watched_by"])
        counted[f"guard:{row['guard_version']} {row['guard_action']}"] += bool(row["guard_action"])
    return +counted


def counts_of_summary(summary):
    counted = Counter({f"verdict:{state}": summary[state] for state in ("slow", "fast", "unknown", "unreachable")})
    counted.update({"time:wrong": summary["wrong"], "time:right": summary["right"]})
    counted.update({"time:unknown": summary["time_unknown"], "is:fixable": summary["fixable"]})
    counted.update({f"watched_by:{watcher}": number for watcher, number in summary["watched_by"].items()})
    counted.update({f"guard:{each['version']} {each['action']}": each["hosts"] for each in summary["guards"]})
    return +counted


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(HOSTS, min_size=2, max_size=14))
def test_each_cause_of_each_host_has_a_command_that_fits_and_the_counts_agree(drawn):
    report = report_with_muting(drawn)
    for host in report.hosts:
        for advice in published_advice(host):
            if advice["code"] not in host.muted:
                require_fitting_command(report, host, advice)

    text, rows = "".join(page.render(report)), list(csv.DictReader(csv_file.render(report)))
    shown = re.findall(r'data-filter="((?:verdict:|time:|is:fix|watched_by:|guard:)[^"]*)".*?(\d+)</(?:s|b)', text)
    counts = counts_of_rows(rows)
    assert counts == counts_of_summary(report.summary) == {tag: int(number) for tag, number in shown}
    data = json.loads(re.search('id="data">(.*?)</script>', text)[1])
    found = Counter(tag for host in data["hosts"] for tag in data["shared"][host["tags"]])
    assert {tag: found[tag] for tag in counts} == counts

    answering = [row for row in rows if row["status"] == "ok"]
    causes = [code for row in answering for code in {row["cause"], row["also_cause"]} - {"", *row["muted"].split()}]
    on_cards = Counter()
    for number, code in re.findall(r'(?s)class="number">(\d+).*?<code>(\w+)</code>', text):
        on_cards[code] += int(number) * (code != "unreachable")
    assert Counter(causes) == report.summary["causes"] == +on_cards


def test_one_wrong_clock_changes_no_command_of_the_slow_hosts():
    slow = {f"db{number}": registered("xen") for number in range(38)}
    report = report_of(slow | {"db3": audited("xen", ahead_s=90.0)})
    offset, reads = report.causes
    assert (offset.names, "chronyc makestep" in offset.summary) == (["db3"], True)
    assert next_step(reads, report.invocation) == next_step(report_of(slow).causes[0], report.invocation)
    assert (len(reads.hosts), reads.state, reads.fixable) == (38, "slow", True)
    [(__, alert)] = alerts(report.hosts)
    assert alert.startswith("Time is wrong on db3: The clock is ahead or behind. Run chronyc makestep.")
    assert all(words in terminal.render(report) for words in ("chronyc makestep", "Plan the fix"))


def test_muting_one_cause_does_not_hide_the_other():
    both = audited("xen", ahead_s=90.0)
    keys = ("wrong_unmuted", "slow_unmuted", "fixable", "muted")
    expected = {
        ("faster_source_available",): [1, 0, 0, 0],
        ("clock_offset_wrong",): [0, 1, 1, 0],
        ("clock_offset_wrong", "faster_source_available"): [0, 0, 0, 1],
    }
    assert {codes: [report_with_muting([(both, codes)]).summary[key] for key in keys] for codes in expected} == expected


def test_a_guard_without_native_code_counts_as_one_that_reports():
    fleet = {f"h{number}": audited("fast", guard=guard, watchdog=False) for number, guard in enumerate([*GUARDS, None])}
    report = report_of(fleet | {"off_tsc": registered("xen")})
    assert report.summary["watched_by"] == {"nobody": 3, "unknown": 0, "guard": 2, "kernel": 0}
    line = "TSC watched by: nobody on 3, guard on 2. Guards: 3.0.0 report (2), 3.0.0 fall_back (1), unknown"
    assert line in terminal.render(report)


def test_each_change_of_a_hosts_time_reads_and_watcher_counts():
    moves = {
        "proved": (unchecked(), registered("fast")),
        "both": (registered("fast"), audited("xen", ahead_s=90.0)),
        "mended": (audited("xen", ahead_s=90.0), registered("fast")),
        "unguarded": (audited("fast", guard=GUARDS[0], watchdog=False), audited("fast", watchdog=False)),
    }
    before = report_of({name: pair[0] for name, pair in moves.items()})
    report = report_of({name: pair[1] for name, pair in moves.items()}, baseline=Baseline("", NOW, before.hosts))
    assert [(change["host"], change["kind"]) for change in report.changes] == [
        ("both", "became_wrong"),
        ("both", "regressed"),
        ("mended", "became_right"),
        ("proved", "became_right"),
        ("mended", "fixed"),
        ("unguarded", "changed"),
    ]
