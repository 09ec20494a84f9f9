"""The role installs, recommends and removes the guard."""

import os
import time

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._change.result import Result
from ansible_collections.timekeeping.linux.plugins.module_utils._version import VERSION
from ansible_collections.timekeeping.linux.plugins.plugin_utils._rollout.conclusion import unfixed_failure

from tests.support.hosts import ADJUSTABLE, codes, write_files
from tests.support.simulator.engine import outcome, run_role
from tests.support.simulator.guard import SimulatedGuard
from tests.support.simulator.modules import run_module

METRICS = "/var/lib/prometheus/timekeeping.prom"


def recommends(result):
    return any("clocksource_guard=true" in warning for warning in result["warnings"])


def test_it_is_a_change_by_itself_that_only_absent_takes_back(new_host):
    host = new_host(current="hpet", files={"var/lib/prometheus/other.prom": ""})
    before, settings = host.files(), {"guard": True, "guard_interval": 30, "guard_metrics": METRICS}
    planned = run_role(host, check_mode=True, **settings)
    assert (outcome(planned), host.files()) == ("changed guarded", before)
    assert max(len(file["after"]) for file in planned["diff"]) < 3000

    assert (outcome(run_role(host, **settings)), host.current()) == ("changed guarded", "hpet")
    assert host.facts()["guard"] == {
        "interval": 30,
        "action": "fall_back",
        "switch": False,
        "metrics": METRICS,
        "native_code": True,
        "max_offset": 1.0,
        "lasting": True,
        "version": VERSION,
    }
    assert outcome(run_role(host, **settings)) == "unchanged already_guarded"
    assert outcome(run_role(host, runtime=True)) == "changed switched"
    assert host.facts()["guard"]["interval"] == 30

    SimulatedGuard(host, metrics=str(host.directory / METRICS[1:])).round()
    assert (outcome(run_role(host, state="absent")), host.files()) == ("changed reverted", before)


def test_it_comes_after_a_switch_and_goes_with_its_rollback(new_host):
    host = new_host(current="hpet")
    assert outcome(run_role(host, runtime=True, guard=True)) == "changed switched"
    assert host.facts()["guard"]
    demoted = new_host(current="hpet", demote_on=1)
    result = run_role(demoted, runtime=True, guard=True, soaks=True)
    assert (outcome(result), demoted.facts()["guard"]) == ("rolled_back tsc_demoted", None)


def test_it_goes_with_a_persisted_source_that_fails_after_its_reboot(new_host):
    host = new_host(args="clocksource=hpet")
    run_role(host, name="tsc", persist=True, guard=False)
    host.update(clock_test="fail")
    result = run_role(host, name="tsc", persist=True, reboot=True, guard=True)
    assert (outcome(result), host.facts()["guard"]) == ("rolled_back time_ran_backwards", None)


def test_it_does_not_count_as_the_fix_of_a_slow_host(new_host):
    result = Result(**run_role(new_host(current="hpet"), guard=True))
    assert "1 host left slow" in unfixed_failure({"web1": result}, ())


@pytest.mark.parametrize("traits", [{}, {"skewed": True}, {"args": "clocksource=hpet"}, {"provable": False}])
def test_alone_it_installs_on_any_host_and_changes_no_source(new_host, traits):
    host = new_host(**traits)
    source = host.current()
    assert (outcome(run_role(host, guard=True, soaks=True)), host.current()) == ("changed guarded", source)


@pytest.mark.parametrize(
    ("files", "settings", "expected"),
    [
        ({"usr/local/bin/timekeeping": "#!/bin/sh\n"}, {}, "refused foreign_file"),
        ({}, {"guard_metrics": METRICS}, "refused no_metrics_directory"),
        ({"run/systemd/container": "docker"}, {}, "refused in_container"),
    ],
)
def test_what_could_not_work_is_refused_before_any_change(new_host, files, settings, expected):
    host = new_host(current="hpet", files=files)
    before = host.files()
    assert (outcome(run_role(host, runtime=True, guard=True, **settings)), host.files()) == (expected, before)


def test_a_refused_host_says_that_the_guard_is_missing(new_host):
    host = new_host(current="hpet", skewed=True)
    assert "install it alone" in " ".join(run_role(host, runtime=True, guard=True)["warnings"])
    assert host.facts()["guard"] is None


@pytest.mark.parametrize("files", [{}, {"usr/local/bin/timekeeping": "#!/bin/sh\n"}], ids=["installed", "refused"])
def test_it_follows_a_fallback_and_never_stops_one(new_host, files):
    result = run_role(host := new_host(skewed=True, files=files), runtime=True, guard=True)
    assert (outcome(result), host.current(), bool(host.facts()["guard"])) == ("changed fell_back", "hpet", not files)


def test_a_tsc_that_the_guard_left_does_not_keep_it_from_being_removed(new_host):
    run_role(host := new_host(), guard=True)
    host.update(skewed=True)
    SimulatedGuard(host).round()
    result = run_role(host, state="absent")
    assert (outcome(result), host.current(), host.facts()["guard"]) == ("changed reverted", "hpet", None)
    assert "stays on hpet" in result["warnings"][-1]


def test_a_tool_that_came_without_the_guard_stays(new_host):
    run_role(host := new_host(), guard=True)
    tool = (host.directory / "usr/local/bin/timekeeping").read_text()
    write_files((other := new_host()).directory, {"usr/local/bin/timekeeping": tool})
    assert outcome(run_role(other, state="absent")) == "unchanged nothing_to_undo"


@pytest.mark.parametrize(
    ("traits", "settings", "expected"),
    [
        ({"flags": ADJUSTABLE}, {}, False),  # the kernel chose it
        ({"flags": ADJUSTABLE, "current": "hpet"}, {}, False),  # it is installed
        ({"flags": ADJUSTABLE, "current": "hpet"}, {"guard": False}, True),
        ({"current": "hpet"}, {"persist": True, "tsc_reliable": True, "guard": False}, True),
        ({"current": "hpet"}, {}, False),
        ({"flags": ADJUSTABLE}, {"name": "hpet"}, False),
        ({"flags": ADJUSTABLE}, {"guard": True}, False),
    ],
)
def test_a_plan_recommends_it_for_a_move_to_a_tsc_with_no_watchdog(new_host, traits, settings, expected):
    assert recommends(run_role(new_host(**traits), check_mode=True, runtime=True, **settings)) == expected


def test_a_switch_that_the_guard_repeats_at_each_boot_is_persistent(new_host):
    host = new_host(sources=["kvm-clock", "tsc"], log=["Unstable clock detected"])
    run_role(host, runtime=True)
    assert "not_persistent" in codes(host.facts())
    run_role(host, guard=True, guard_switch=True)
    assert "not_persistent" not in codes(host.facts())


@pytest.mark.parametrize(
    "metrics", ["a.prom", "/a.prom", "/var/a.txt", "/var/a b.prom", "/var/%h.prom", "/v/../a.prom"]
)
def test_a_metrics_file_that_a_unit_would_misread_is_refused(new_host, metrics):
    result = run_module(new_host(), "clocksource_guard", {"metrics": metrics})
    assert (result["code"], "ends in .prom" in result["msg"]) == ("bad_option", True)


def test_a_refused_host_that_has_its_guard_is_not_told_that_it_lacks_one(new_host):
    run_role(host := new_host(current="hpet", skewed=True), guard=True)
    result = run_role(host, runtime=True, guard=True)
    assert (outcome(result), result["warnings"]) == ("refused tsc_out_of_sync", [])


def words_and_guard(host):
    guard = host.facts()["guard"]
    words = [word for word in host.boot_line.split() if word.startswith(("clocksource=", "tsc="))]
    return " ".join(words), guard and guard["action"]


ACTS, PERSIST = "fall_back", {"persist": True}


@pytest.mark.parametrize(
    ("traits", "settings", "words", "guard"),
    [
        ({}, {}, "", None),
        ({"flags": ADJUSTABLE}, {}, "", ACTS),
        ({"flags": ADJUSTABLE, "kernel": "5.10.0"}, {}, "", ACTS),  # it may have no watchdog
        ({"flags": ADJUSTABLE}, {"guard": False}, "", None),
        ({"flags": ADJUSTABLE}, {"guard": True}, "", ACTS),
        ({"flags": ADJUSTABLE}, PERSIST, "clocksource=tsc", ACTS),
        ({"flags": ADJUSTABLE}, PERSIST | {"persist_method": "service"}, "", ACTS),
        ({"flags": ADJUSTABLE}, PERSIST | {"name": "acpi_pm"}, "clocksource=acpi_pm", None),
        ({}, PERSIST, "clocksource=tsc tsc=reliable", ACTS),
        ({}, PERSIST | {"guard": False}, "clocksource=tsc", None),
        ({}, PERSIST | {"guard_action": "report"}, "clocksource=tsc", None),
        ({}, PERSIST | {"guard": True, "guard_action": "report"}, "clocksource=tsc", "report"),
        ({}, PERSIST | {"tsc_reliable": False}, "clocksource=tsc", None),
        ({}, PERSIST | {"tsc_reliable": True, "guard": False}, "clocksource=tsc tsc=reliable", None),
        ({"files": {"usr/local/bin/timekeeping": "#!/bin/sh\n"}}, PERSIST, "clocksource=tsc", None),
    ],
)
def test_a_tsc_that_the_role_selects_is_watched(new_host, traits, settings, words, guard):
    host = new_host(current="hpet", **traits)
    before = host.files()
    assert run_role(host, runtime=True, **settings)["outcome"] == "changed"
    assert words_and_guard(host) == (words, guard)
    assert run_role(host, runtime=True, **settings)["outcome"] == "unchanged"
    assert (outcome(run_role(host, state="absent")), words_and_guard(host)) == ("changed reverted", ("", None))
    assert set(host.files()) - set(before) <= {host.directory / "run/timekeeping/record.json"}


@pytest.mark.parametrize("persist", [False, True])
@pytest.mark.parametrize(
    ("kernel", "settings", "source"), [("6.1.0", {}, "hpet"), ("6.1.0", {"guard": False}, "tsc"), ("5.10.0", {}, "tsc")]
)
def test_without_systemd_only_a_tsc_that_is_known_to_be_unwatched_is_refused(
    new_host, kernel, settings, source, persist
):
    host = new_host(current="hpet", flags=ADJUSTABLE, kernel=kernel)
    (host.directory / "usr/lib/systemd/systemd").unlink()
    result = run_role(host, runtime=True, persist=persist, **settings)
    words = "clocksource=tsc" if persist and source == "tsc" else ""
    assert (host.current(), words_and_guard(host)) == (source, (words, None))
    if source == "hpet":
        assert (outcome(result), "clocksource_guard=false" in result["reason"]) == ("refused no_systemd", True)
    else:
        assert "No kernel watchdog" in result["warnings"][-1]


def test_the_guard_of_a_live_switch_outlasts_it_until_an_undo(new_host):
    host = new_host(sources=["hpet", "tsc"], flags=ADJUSTABLE)
    run_role(host, runtime=True, guard_interval=30)
    host.boot()
    assert (host.current(), host.facts()["guard"]["interval"]) == ("hpet", 30)
    assert (outcome(run_role(host, state="absent")), host.facts()["guard"]) == ("changed reverted", None)


def test_what_a_guard_was_asked_to_do_outlasts_a_time_without_native_code(new_host):
    host = new_host(files={"usr/bin/prometheus-node-exporter": "", "var/lib/prometheus/node-exporter/a.prom": ""})
    run_role(host, guard=True, guard_action="report", guard_switch=True, guard_metrics="", native_code=False)
    run_role(host, guard=True)
    guard = host.facts()["guard"]
    assert (guard["native_code"], guard["action"], guard["switch"], guard["metrics"]) == (True, "report", True, None)


@pytest.mark.parametrize(
    ("traits", "guard", "watcher"),
    [
        ({}, None, "kernel"),
        ({"current": "hpet"}, {}, None),
        ({"flags": ADJUSTABLE}, None, "nobody"),
        ({"flags": ADJUSTABLE, "kernel": "5.10.0"}, None, None),
        ({"flags": ADJUSTABLE}, {}, "guard"),
        ({"flags": ADJUSTABLE}, {"action": "report"}, "nobody"),
        ({"flags": ADJUSTABLE}, {"native_code": False}, "nobody"),
        ({"flags": ADJUSTABLE, "files": {"sys/devices/system/cpu/nohz_full": "1"}}, {}, "nobody"),
        ({"flags": ADJUSTABLE, "files": {"proc/1/status": "Cpus_allowed_list:\t0\n"}}, {}, "nobody"),
    ],
)
def test_the_facts_say_who_watches_the_tsc(new_host, traits, guard, watcher):
    host = new_host(**traits)
    if guard is not None:
        run_module(host, "clocksource_guard", guard)
        assert host.facts()["tsc"]["watched_by"] != "guard"  # it has made no round yet
        write_files(host.directory, {"run/timekeeping/guard-round": ""})
    assert host.facts()["tsc"]["watched_by"] == watcher


def test_the_guard_is_there_before_the_watchdog_is_turned_off(new_host):
    actions = run_role(new_host(current="hpet"), check_mode=True, runtime=True, persist=True)["actions"]
    starts = [" ".join(action.split()[:3]) for action in actions[1:]]
    assert starts == ["Install a service", "Install the guard,", "Add at boot:"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ("clocksource=tsc tsc=reliable", None)),
        (PERSIST, ("clocksource=tsc tsc=reliable", ACTS)),
        (PERSIST | {"guard": False}, ("clocksource=tsc", None)),
        (PERSIST | {"guard": False, "tsc_reliable": True}, ("clocksource=tsc tsc=reliable", None)),
    ],
)
def test_our_unguarded_tsc_reliable_gets_a_guard_or_goes(new_host, settings, expected):
    run_role(host := new_host(current="hpet"), runtime=True, persist=True, tsc_reliable=True, guard=False)
    host.boot()
    run_role(host, **settings)
    assert words_and_guard(host) == expected


def test_a_guard_that_only_reports_is_not_made_to_act(new_host):
    run_role(host := new_host(current="hpet"), guard=True, guard_action="report")
    run_role(host, runtime=True, persist=True)
    assert words_and_guard(host) == ("clocksource=tsc", "report")


def test_a_guard_without_a_round_in_three_intervals_is_silent(new_host):
    run_role(host := new_host(), guard=True)
    assert "guard_silent" in codes(host.facts())
    assert "guard_silent" not in [finding.code for finding in SimulatedGuard(host).round().findings]
    for age_s, silent in ((10, False), (16, True), (-3600, True)):
        os.utime(host.directory / "run/timekeeping/guard-round", (0, time.time() - age_s))
        assert ("guard_silent" in codes(host.facts())) == silent
    assert "has not finished a round" in run_role(host, runtime=True)["warnings"][0]


OPTION, UNIT = "--collector.textfile.directory", "etc/systemd/system/node_exporter.service"


@pytest.mark.parametrize(
    ("files", "directory"),
    [
        ({}, None),
        ({UNIT: f"ExecStart=/usr/local/bin/node_exporter \\\n    '{OPTION}=/var/a' \\\n"}, "/var/a"),
        ({UNIT: f"ExecStart=/bin/node_exporter {OPTION} /var/a/\r\n"}, "/var/a"),
        ({UNIT: f"ExecStart=x {OPTION}=/var/a", f"{UNIT}.d/z.conf": f"ExecStart=x {OPTION}=/var/b"}, "/var/b"),
        ({"etc/sysconfig/node_exporter": f'#OPTIONS="{OPTION} /var/b"\nOPTIONS="{OPTION}=\\"/var/a\\""'}, "/var/a"),
        ({"etc/default/prometheus-node-exporter": f'ARGS=""\n# {OPTION}="/var/a"'}, None),
        ({"usr/bin/prometheus-node-exporter": ""}, "/var/lib/prometheus/node-exporter"),
        ({UNIT: f"ExecStart=docker run node-exporter {OPTION}=/host/var/a"}, None),
        ({UNIT: f"ExecStart=x {OPTION}=/var/%i"}, None),
    ],
)
def test_the_metrics_go_where_the_hosts_node_exporter_reads(new_host, files, directory):
    others = {f"var/{name}/other.prom": "" for name in ("a", "b", "%i", "lib/prometheus/node-exporter")}
    result = run_role(host := new_host(files=files | others), guard=True)
    metrics = directory and f"{directory}/timekeeping.prom"
    assert host.facts()["guard"]["metrics"] == metrics
    no_metrics = "It writes no metrics until the role's clocksource_guard_metrics names a file."
    assert result["reason"].endswith(f"go to {metrics}." if metrics else no_metrics)
    run_role(host, guard=True, guard_metrics="")
    assert host.facts()["guard"]["metrics"] is None
