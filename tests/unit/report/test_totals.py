"""Who pays across the fleet, where slow hosts gather, and the CPU cores before and after."""

import csv
import random

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.facts import parse_facts
from ansible_collections.timekeeping.linux.plugins.module_utils._plain import plain
from ansible_collections.timekeeping.linux.plugins.module_utils._storage.record import typed
from ansible_collections.timekeeping.linux.plugins.module_utils._trace.callers import summarize
from ansible_collections.timekeeping.linux.plugins.module_utils._trace.processes import Identity
from ansible_collections.timekeeping.linux.plugins.module_utils._trace.watch import CallCounts
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report import csv_file, page, terminal
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.concentrations import find_concentrations
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.host import ReportHost
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.model import Baseline
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.packing import packed
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.records import CountedCalls
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.savings import cores_change
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.services import cores_by_service, service_name

from tests.support.planned import plan_of
from tests.support.recorded import HOSTILE, NOW, UNREACHABLE, callers, facts, registered, report_of, result

KAFKA, SSHD = Identity("java", "kafka.service"), Identity("sshd", "ssh.service")


def spending(kind, cores, shares=None, **variables):
    return registered(kind, __clocksource_callers=callers(cores, shares=shares), **variables)


def baseline_of(fleet):
    return Baseline("old.json", NOW, report_of(fleet).hosts)


FLEET = {
    "busy": spending("xen", 2, {KAFKA: 0.75, SSHD: 0.25}, group_names=["eu", "kafka"], rack="r1"),
    "idle": spending("forced", 0.25, {SSHD: 1}, group_names=["eu"], rack="r2"),
    "uncounted": registered("forced", group_names=["us"], rack="r2"),
    "fast": spending("fast", 9, group_names=["eu", "kafka"]),  # a program that bypasses the vDSO
}


def test_totals_by_service_group_and_variable():
    report = report_of(FLEET, group_by=["rack"])
    assert "".join(csv_file.render_totals(report)).splitlines() == [
        "by,variable,value,hosts,slow,wrong,callers_counted,cpu_cores",
        "service,,kafka.service,1,1,0,1,1.5",
        "service,,ssh.service,2,2,0,2,0.75",
        "group,,eu,3,2,0,2,2.25",
        "group,,kafka,2,1,0,1,2.0",
        "group,,us,1,1,0,0,",
        "variable,rack,r1,1,1,0,1,2.0",
        "variable,rack,r2,2,2,0,1,0.25",
        "variable,rack,(not set),1,0,0,0,",
        "program,,java,1,0,0,1,9.0",
    ]
    lines = terminal.render(report).splitlines()
    assert "CPU cores by service: kafka.service (1.50), ssh.service (0.75)" in lines
    assert "CPU cores by group: eu (2.25), kafka (2.00), us (not counted)" in lines
    row = next(csv.DictReader(csv_file.render(report)))
    assert [row[key] for key in ("top_service", "groups", "var.rack")] == ["kafka.service", "eu kafka", "r1"]


def test_without_callers_the_totals_are_of_hosts():
    fleet = {"a": registered("xen", group_names=["db"]), "b": registered("fast", group_names=["db", "web"])}
    assert "Slow hosts by group: db (1 of 2)" in terminal.render(report_of(fleet)).splitlines()


def test_hosts_and_causes_rank_by_the_cores_that_are_lost():
    report = report_of(FLEET)
    assert [host.name for host in report.hosts] == ["busy", "idle", "uncounted", "fast"]
    assert [len(cause.hosts) for cause in report.causes] == [1, 2]


@pytest.mark.parametrize(
    ("total", "services"),
    [
        (600, {"kafka.service": 0.4, "(not attributed)": 0.2}),
        (400, {"kafka.service": 0.4}),
        (300, {"kafka.service": 0.3}),
    ],
)
def test_services_add_up_to_what_the_host_can_save(total, services):
    tally = CallCounts(1.0, {(1, False): 400, (1, True): 100, (2, True): 500}, {False: total, True: 600}, 0, 13)
    counted = plain(summarize(tally, {1: KAFKA, 2: SSHD}.get, 1_000_000, 10))
    assert cores_by_service(typed(CountedCalls, counted), counted["avoidable_cpu_cores"]) == pytest.approx(services)


@pytest.mark.parametrize(
    ("unit", "pod", "name"),
    [
        (None, "shop/checkout-7d9f8b6c5-x2x4q", "pod shop/checkout-*"),
        (None, "kube-system/calico-node-b9jwr", "pod kube-system/calico-node-*"),
        (None, "data/kafka-2", "pod data/kafka-*"),
        (None, "ops/backup-29310480-7xk2p", "pod ops/backup-*"),
        (None, "shop/redis-cache", "pod shop/redis-cache"),
        (None, "1d004291-0a1b-4c2d-91ff-611111111111", "pod 1d004291-0a1b-4c2d-91ff-611111111111"),
        (f"docker-{'1f' * 32}.scope", None, "docker-*.scope"),
        ("session-41.scope", None, "session-*.scope"),
        ("postgresql@15-main.service", None, "postgresql@15-main.service"),
        (None, None, "(no unit)"),
    ],
)
def test_the_replicas_of_a_service_share_a_name(unit, pod, name):
    assert service_name(unit, pod) == name


@pytest.mark.parametrize("cores", [0, 0.0003])
def test_no_output_says_that_zero_cores_are_lost(cores):
    report = report_of({"a": spending("xen", cores), "b": registered("fast")})
    for text in (terminal.render(report), "".join(page.render(report))):
        assert "less than 0.001 CPU cores" in text
        assert "0.000 CPU" not in text


def test_groups_and_values_stay_text():
    report = report_of(
        {name: spending("xen", 1, group_names=[HOSTILE], rack=HOSTILE) for name in "ab"}, group_by=["rack"]
    )
    cells = [
        cell
        for render in (csv_file.render, csv_file.render_totals)
        for row in csv.reader(render(report))
        for cell in row
    ]
    assert {cell[:5] for cell in cells if "1+1" in cell} == {"'=1+1"}
    text = terminal.render(report).replace("\n", "")
    assert (text.count("{{ 6 * 7 }}"), text.isprintable(), "".join(cells).isprintable()) == (2, True, True)


def racks(*sizes, affected="xen"):
    """Each size is a rack's (affected hosts, fast hosts)."""
    known = {kind: parse_facts({**facts(kind), "platform": {}}) for kind in (affected, "fast")}
    kinds = [(rack, kind) for rack, (bad, good) in enumerate(sizes) for kind in [affected] * bad + ["fast"] * good]
    return [
        ReportHost(str(n), facts=known[kind], variables={"rack": f"r{rack}"}) for n, (rack, kind) in enumerate(kinds)
    ]


@pytest.mark.parametrize(
    ("sizes", "found"),
    [
        ([(9, 1), (1, 20), (1, 20)], ["r0"]),
        ([(8, 0), (10, 0), *[(1, 19)] * 20], ["r1", "r0"]),
        ([(2, 0), (0, 500)], []),  # too few to tell
        ([(3, 0), (0, 3)], []),
        ([(90, 810), (10, 90)], []),  # most slow hosts, but only since it has most hosts
        ([(600, 400), (400, 600)], []),  # certain, and slight
        ([(30, 0)], []),
    ],
)
def test_slow_hosts_gather_only_where_the_figures_show_it(sizes, found):
    assert [concentration.value for concentration in find_concentrations(racks(*sizes))] == found


def test_a_concentration_gives_its_figures_without_hosts_that_have_no_verdict():
    hosts = [*racks((9, 1), (1, 40), affected="wrong"), ReportHost("down", "unreachable", variables={"rack": "r0"})]
    for host in hosts[:10]:
        host.groups = ["the_same_hosts"]
    [found] = find_concentrations(hosts)
    assert found.sentence == "Time is wrong on 9 of 10 hosts with rack r0, and on 1 of the other 41."


def test_slow_hosts_that_are_spread_at_random_rarely_seem_to_gather():
    chance, hosts = random.Random(1), racks((30, 270))
    alarms = 0
    for __ in range(200):
        for host in hosts:
            host.variables = {"rack": f"r{chance.randrange(40)}"}
        alarms += bool(find_concentrations(hosts))
    assert alarms <= 2


def test_cores_before_and_after_count_only_hosts_where_both_are_known():
    earlier = {name: spending("xen", 1) for name in ("fixed", "still", "lost", "uncounted")}
    now = {
        "fixed": registered("fast", 25),
        "still": spending("xen", 0.5),
        "lost": {"__clocksource_facts": UNREACHABLE},
        "uncounted": registered("xen"),
    }
    report = report_of(now, baseline=baseline_of(earlier))
    assert report.summary["cpu_cores_change"] == {"before": 2, "after": 0.54, "hosts": 2, "estimated": 1}
    assert "2.00 before and 0.54 now, on the 2 hosts" in terminal.render(report)
    rows = {row["host"]: row for row in csv.DictReader(csv_file.render(report))}
    assert [rows[name]["cpu_cores_after"] for name in now] == ["0.04", "0.5", "", ""]


def test_an_audit_earlier_in_the_run_gives_a_rollout_its_cores():
    report = report_of({"a": spending("fast", 1, clocksource_result=result())})
    assert report.summary["cpu_cores_change"] == {"before": 1, "after": 0.0352, "hosts": 1, "estimated": 1}


def test_a_plan_says_what_its_hosts_spend_and_promises_no_figure():
    fleet = {name: registered("xen", clocksource_result=result(check_mode=True)) for name in "ab"}
    report = plan_of(fleet)
    report.baseline = baseline_of({"a": spending("xen", 1.5)})
    assert "would change spend 1.50 CPU cores" in terminal.render(report)
    assert report.summary["cpu_cores_change"] is None


def test_programs_that_bypass_the_vdso_are_listed_across_the_fleet(tmp_path):
    fleet = {f"go{n}": registered("fast", __clocksource_callers=callers(0.25, HOSTILE)) for n in range(2)}
    fleet["quiet"] = registered("fast", __clocksource_callers=callers(0.00001))
    report = report_of(fleet | {"slow": registered("xen", __clocksource_callers=callers(1))})
    assert [(total.value, total.hosts, total.cpu_cores) for total in report.bypassers] == [(HOSTILE, 2, 0.5)]
    assert (report.summary["cpu_cores"], "bypass the vDSO on fast hosts" in terminal.render(report)) == (1, True)
    assert packed(report.hosts[1]).bypassers == {HOSTILE: 0.25}
    assert "Programs that bypass the vDSO" in "".join(page.render(report))

    for name, advice in (("go0", "these programs bypass the vDSO"), ("quiet", "Change nothing")):
        assert advice in " ".join(terminal.render(report_of({name: fleet[name]})).split())


def test_a_host_that_became_fast_is_counted_and_not_estimated():
    before, after = (
        report_of({"a": registered(kind, __clocksource_callers=callers(cores))}).hosts[0]
        for kind, cores in (("xen", 1), ("fast", 0.25))
    )
    assert cores_change(before, after) == (1, 0.25, False)
