"""A comparison on a simulated host. Its command is real, and reads that host's clocksource."""

import os
import pwd
import select
import signal
from unittest import mock

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._compare.workload import Workload
from ansible_collections.timekeeping.linux.plugins.module_utils._host.sources import CURRENT

from tests.support.hosts import ADJUSTABLE
from tests.support.simulator.engine import outcome, run_role, run_tool
from tests.support.simulator.guard import SimulatedGuard
from tests.support.simulator.modules import run_module
from tests.support.simulator.writes import copy_of, killed_at

REQUESTS = 'grep -q tsc "$0" && echo "run 1 of 2: 4,600.5 a second" || echo 1300'


def compare(host, *options, script=REQUESTS):
    command = ["sh", "-c", script, str(host.directory / CURRENT)]
    return run_tool(host, "compare", "--json", "--pairs=6", "--figure=higher", *options, "--", *command)


def at_run(number, action):
    """It happens while that run of the command does."""
    runs, measure = iter(range(1000)), Workload.measure

    def disturbed(workload):
        if next(runs) == number:
            action()
        return measure(workload)

    return mock.patch.object(Workload, "measure", disturbed)


def test_a_source_that_somebody_named_is_compared_and_stays_their_choice(new_host):
    host = new_host(flags=ADJUSTABLE)
    assert run_module(host, "clocksource_switch", {"name": "hpet"})["changed"]
    before = host.files()
    status, result = compare(host)
    assert (status, result["other"], host.files()) == (0, "tsc", before)
    assert outcome(run_role(host, runtime=True)) == "refused needs_named_source"


def test_it_measures_on_both_sources_and_leaves_nothing(new_host, capsys):
    host = new_host(current="hpet", flags=ADJUSTABLE)
    before, (status, result) = host.files(), compare(host)
    assert (status, result["verdict"], result["ratio"], result["pairs"]) == (0, "faster", 3.539, 6)
    assert (result["current_median"], result["other_median"], host.files()) == (1300, 4600.5, before)
    assert (
        host.state["events"].count("switch") <= 14,
        "up to 14 times" in " ".join(capsys.readouterr().err.split()),
    ) == (True, True)


def test_a_named_source_and_the_commands_time(new_host):
    status, result = compare(host := new_host(), "--name=hpet", "--figure=time", script='grep -q tsc "$0" || sleep 0.2')
    assert (status, result["verdict"], host.current(), host.state["override"]) == (0, "slower", "tsc", "")


def test_the_budget_ends_it(new_host):
    host = new_host(current="hpet")
    with at_run(3, lambda: host.pass_time(250)):
        result = compare(host)[1]
    assert (result["verdict"], result["pairs"], result["ratio"]) == ("inconclusive", 2, None)


@pytest.mark.parametrize(
    ("traits", "options", "code"),
    [
        ({"current": None}, [], "nothing_to_compare"),
        ({}, ["--name=hpet"], "nothing_to_compare"),
        ({"skewed": True}, [], "tsc_out_of_sync"),
        ({"tsc_test": "inconclusive"}, [], "tsc_unproven"),
        ({"skewed": True, "current": None}, ["--name=hpet"], "time_runs_backwards"),
        ({"online": "0-2", "files": {"sys/devices/system/cpu/isolated": "2"}}, [], "has_isolated_cpus"),
        ({"files": {"sys/module/kvm_intel/refcnt": "2"}}, [], "runs_guests"),
        ({"files": {"run/systemd/container": "docker"}}, [], "in_container"),
        ({}, ["--pairs=5"], "bad_option"),
        ({}, ["--pattern=("], "bad_option"),
        ({}, ["--user=no such user"], "bad_option"),
    ],
)
def test_it_is_refused_as_a_switch_is_before_the_command_runs(new_host, tmp_path, traits, options, code):
    host = new_host(**{"current": "hpet", **traits})
    status, result = compare(host, *options, script=f"touch {tmp_path}/ran")
    assert (status, result["code"], "switch" in host.state["events"], (tmp_path / "ran").exists()) == (
        3,
        code,
        False,
        False,
    )


def test_it_never_returns_to_a_tsc_that_was_proved_wrong(new_host):
    run_role(host := new_host(skewed=True), runtime=True)
    host.update(skewed=False)
    assert (compare(host, "--name=tsc")[1]["code"], host.record().wrong) == ("tsc_fallback", ["tsc"])


@pytest.mark.parametrize(
    ("on_tsc", "code", "told"),
    [
        ("echo broken >&2; exit 7", "command_failed", "exited with 7: broken"),
        ("sleep 60", "command_failed", "ran over"),
        ("echo none", "no_number", "'none'"),
        ("echo 0", "no_number", "positive"),
        ("echo -3", "no_number", "positive"),
        ("echo 1e999", "no_number", "positive"),
    ],
)
def test_a_bad_command_ends_it_with_its_cause_and_the_source_restored(new_host, on_tsc, code, told):
    host = new_host(current="hpet")
    before, (status, result) = (
        host.files(),
        compare(host, "--timeout=2", script=f'if grep -q tsc "$0"; then {on_tsc}; else echo 1; fi'),
    )
    assert (status, result["code"], told in result["msg"], host.files()) == (3, code, True, before)
    assert result["msg"].endswith("The host is on hpet.")


def test_a_missing_command_causes_no_switch(new_host):
    result = run_tool(host := new_host(current="hpet"), "compare", "--json", "--", "/no/such; true")[1]
    assert ("No such file" in result["msg"], "switch" in host.state["events"]) == (True, False)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
@pytest.mark.parametrize("run", [1, 2])
def test_a_signal_ends_it_with_the_source_restored(new_host, number, run):
    before = (host := new_host(current="hpet")).files()
    earlier = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests themselves may run under nohup
    try:
        with at_run(run, lambda: os.kill(os.getpid(), number)):
            assert (compare(host)[0], host.files()) == (130, before)
    finally:
        signal.signal(signal.SIGHUP, earlier)


def test_under_nohup_a_lost_terminal_does_not_end_it(new_host):
    earlier = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with at_run(2, lambda: os.kill(os.getpid(), signal.SIGHUP)):
            assert compare(new_host(current="hpet"))[1]["pairs"] == 6
    finally:
        signal.signal(signal.SIGHUP, earlier)


def test_the_command_and_its_children_end_with_a_comparison_that_is_killed(tmp_path):
    os.mkfifo(fifo := tmp_path / "held")
    if (pid := os.fork()) == 0:
        try:
            Workload(["sh", "-c", f"sleep 0.5; sleep 600 >{fifo}; true"], "time", None, 900, None).measure()
        finally:
            os._exit(0)
    with open(fifo) as held:  # it opens once the command's child runs, and ends once that has ended
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        assert select.select([held], [], [], 60)[0]


def test_the_figure_is_taken_from_the_end_of_a_long_output_and_is_shown(new_host):
    workload = Workload(["sh", "-c", "yes done 7 | head -c 17000000; echo; echo 12.1k"], "higher", None, 60, None)
    assert workload.measure() == 12_100
    assert (
        "'4,600.5 a', which was read as 4,600.5."
        in compare(new_host(current="hpet"), script="echo 4,600.5 a second")[1]["summary"]
    )


@pytest.mark.parametrize("start", ["hpet", "tsc"])
def test_the_guards_fallback_ends_it_off_tsc(new_host, start):
    host = new_host(current=start)

    def skew():
        host.write_override("tsc")
        host.update(skewed=True)
        SimulatedGuard(host).round()

    with at_run(3, skew):
        result = compare(host, f"--name={'tsc' if start == 'hpet' else 'acpi_pm'}")[1]
    assert (result["code"], host.current(), host.record().pending, host.record().wrong) == (
        "tsc_fallback",
        "hpet",
        None,
        ["tsc"],
    )


def test_it_holds_no_lock_and_gives_way_to_a_fix(new_host):
    host = new_host(current="hpet")
    with at_run(3, lambda: run_role(host, runtime=True)):
        assert (compare(host)[1]["code"], host.current(), host.record().pending) == ("busy", "tsc", None)


@pytest.mark.parametrize("then", ["compare", "undo", "fix"])
def test_the_next_run_cleans_up_after_a_kill_at_any_write(new_host, tmp_path, then):
    start, killed_on = new_host(current="hpet"), set()
    for number in range(1, 12):
        with killed_at(number):
            compare(host := copy_of(start, tmp_path / "host"))
        killed_on.add(host.current())
        status, result = compare(host) if then == "compare" else run_tool(host, then, "--json")
        assert (status, host.current(), host.record().pending) == (0, "tsc" if then == "fix" else "hpet", None), result
    assert killed_on == {"hpet", "tsc"}


def test_a_run_with_nothing_else_to_do_says_that_it_cleaned_up(new_host):
    host = new_host()
    with killed_at(3):
        compare(host, "--name=hpet")
    assert (host.current(), outcome(run_role(host, runtime=True)), host.current()) == (
        "hpet",
        "changed reverted",
        "tsc",
    )


def test_the_module_does_nothing_in_check_mode(new_host, tmp_path):
    host, options = new_host(current="hpet"), {"argv": ["sh", "-c", f"echo >>{tmp_path}/runs"], "pairs": 6}
    planned = run_module(host, "clocksource_compare", options, check_mode=True)
    assert ("14 times" in planned["summary"], "switch" in host.state["events"], (tmp_path / "runs").exists()) == (
        True,
        False,
        False,
    )
    assert (run_module(host, "clocksource_compare", options)["pairs"], (tmp_path / "runs").read_text()) == (
        6,
        "\n" * 13,
    )


@pytest.mark.system
@pytest.mark.parametrize(("named", "sudo", "expected"), [("daemon", "nobody", "daemon"), (None, "nobody", "nobody")])
def test_the_command_runs_as_the_named_user_or_the_one_who_called_sudo(monkeypatch, named, sudo, expected):
    monkeypatch.setenv("SUDO_USER", sudo)
    account = pwd.getpwnam(expected)
    assert Workload(["id"], "higher", r"^uid=(\d+)", 60, named).measure() == account.pw_uid
    assert Workload(["id", "-G"], "higher", r"^(.*)$(?<=.)", 60, named).measure() == account.pw_gid
