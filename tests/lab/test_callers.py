"""clock_callers_info against a real kernel. It runs in guests only, so that no test traces the developer's machine."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.lab.image import UNPRIVILEGED_USER
from tests.lab.perf_events import perf_event_holders, watching_process
from tests.lab.tools import run
from tests.support.controller import Ansible, matrix_bin

pytestmark = pytest.mark.system

TRACING = "/sys/kernel/tracing"


def callers(ansible, guest, *options, **arguments):
    return ansible.module("clock_callers_info", {"duration": 3, **arguments}, *options, host=guest.variables)


def start(guest, unit, command):
    guest.ssh(f"systemd-run --quiet --unit {unit} {command}")
    return int(guest.ssh(f"systemctl show --value -p MainPID {unit}"))


def by_unit(rows):
    return {row["unit"]: row for row in rows}


@pytest.mark.alone
def test_slow_host_ranks_callers_by_their_known_rates(lab, ansible):
    guest = lab.start("slow", clocksource="hpet")
    busy = start(guest, "busy", "probe call 20000 4")
    guest.ssh("cp /usr/local/bin/probe '/tmp/{{ 7*7 }} <b>'")
    start(guest, "calm", "'/tmp/{{ 7*7 }} <b>' call 2000 1")

    result = callers(ansible, guest, "--check", top=2)

    first, second = result["processes"]
    assert (first["pid"], first["name"], first["unit"]) == (busy, "probe", "busy.service")
    assert first["calls_per_second"] == pytest.approx(20000, rel=0.1)
    assert (second["name"], second["unit"]) == ("{{ 7*7 }} <b>", "calm.service")
    assert result["calls_per_second"] == pytest.approx(22000, rel=0.1)
    assert [unit["unit"] for unit in result["units"]] == ["busy.service", "calm.service"]
    assert first["cpu_cores"] == pytest.approx(20000 * result["syscall_ns"] / 1e9, rel=0.1)
    assert not result["changed"]


@pytest.mark.alone
@pytest.mark.slow
def test_fast_host_shows_only_what_enters_the_kernel(lab, ansible):
    guest = lab.start("fast")
    start(guest, "polite", "probe call 20000 1")
    start(guest, "bypass", "probe call 1000 1 forced")
    start(guest, "cputime", "python3 -c 'import time\nwhile True: time.process_time(); time.sleep(0.01)'")
    start(guest, "brief", "sh -c 'while :; do probe flood 0 clock_gettime; sleep 0.2; done'")

    result = callers(ansible, guest, top=1000)

    units = by_unit(result["units"])
    assert "polite.service" not in units
    assert units["bypass.service"]["calls_per_second"] == pytest.approx(1000, rel=0.1)
    assert units["bypass.service"]["cpu_time_calls_per_second"] == 0
    assert units["cputime.service"]["cpu_time_calls_per_second"] == units["cputime.service"]["calls_per_second"] > 0
    assert result["avoidable_cpu_cores"] < result["cpu_cores"]
    brief = [process["name"] for process in result["processes"] if process["unit"] == "brief.service"]
    assert len(brief) > 2
    assert set(brief) == {"probe"}


@pytest.mark.alone
@pytest.mark.slow
def test_flood_is_sampled_and_still_adds_up(lab, ansible):
    guest = lab.start("flooded")
    start(guest, "flood", "probe flood 600 clock_gettime")
    start(guest, "steady", "probe call 20000 1 forced")

    result = callers(ansible, guest)

    units = by_unit(result["units"])
    assert result["sampled_one_in"] > 1
    assert result["processes"][0]["unit"] == "flood.service"
    assert units["steady.service"]["calls_per_second"] == pytest.approx(20000, rel=0.1)
    explained = sum(unit["calls_per_second"] for unit in units.values()) + result["lost_events"] / result["duration"]
    assert explained == pytest.approx(result["calls_per_second"], rel=0.05)


@pytest.mark.slow
def test_overrun_is_reported_as_lost(lab, ansible):
    guest = lab.start("overrun")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(callers, ansible, guest, duration=8)
        module = watching_process(guest)
        guest.ssh(f"sleep 1; kill -STOP {module}; probe flood 1 clock_gettime; kill -CONT {module}")
        result = running.result()

    assert result["lost_events"] > 0
    attributed = sum(unit["calls_per_second"] for unit in result["units"]) * result["duration"]
    assert attributed + result["lost_events"] == pytest.approx(
        result["calls_per_second"] * result["duration"], rel=0.02
    )


@pytest.mark.slow
def test_killed_run_leaves_nothing_and_others_tracing_goes_on(lab, ansible):
    guest = lab.start("traced")
    start(guest, "caller", "probe call 100 1 forced")
    guest.ssh(f"cd {TRACING}; mkdir instances/theirs; echo 1 >events/syscalls/sys_enter_clock_gettime/enable")
    settings = f"cd {TRACING}; ls instances; grep -r . set_event tracing_on events/syscalls/sys_enter_clock_gettime"
    before = guest.ssh(settings)

    with ThreadPoolExecutor() as pool:
        pool.submit(callers, ansible, guest, duration=60)
        guest.ssh(f"kill -KILL {watching_process(guest)}")

    assert perf_event_holders(guest) == []
    assert guest.ssh(settings) == before
    assert "sys_clock_gettime" in guest.ssh(f"echo >{TRACING}/trace; sleep 1; cat {TRACING}/trace")


@pytest.mark.slow
def test_says_what_is_missing(lab, ansible):
    guest = lab.start("bare")
    visitor = {**guest.variables, "ansible_user": UNPRIVILEGED_USER}

    def as_visitor():
        return ansible.module("clock_callers_info", {"duration": 1}, host=visitor)

    assert as_visitor()["code"] == "needs_root"
    guest.ssh(f"chmod a+rx {TRACING}; chmod -R a+rX {TRACING}/events")
    refused_by_perf = as_visitor()
    assert refused_by_perf["code"] == "needs_root"
    assert "perf_event_open" in refused_by_perf["msg"]

    guest.ssh("echo 0 >/sys/devices/system/cpu/cpu1/online")
    assert not callers(ansible, guest, duration=0.1)["failed"]
    assert callers(ansible, guest, duration=0)["code"] == "bad_option"
    guest.ssh(f"umount {TRACING}")
    assert callers(ansible, guest)["code"] == "no_tracefs"


@pytest.mark.alone
@pytest.mark.slow
def test_oldest_python_with_cffi(lab, tmp_path):
    guest = lab.start("old", clocksource="hpet")
    environment = matrix_bin("python-3.6-cffi").parent
    python = environment / "bin" / "python"
    installation = run(python, "-c", "import sys; print(sys.base_prefix)").strip()
    unneeded = [f"--exclude={name}" for name in ("test", "*.a", "*.opt-?.pyc", "pip", "idlelib", "ensurepip")]
    archive = subprocess.run(["tar", "-c", *unneeded, installation, environment], capture_output=True, check=True)
    guest.ssh("tar -x -C /", stdin=archive.stdout)
    start(guest, "busy", "probe call 20000 2")

    host = {**guest.variables, "ansible_python_interpreter": str(python)}
    result = Ansible(tmp_path, core="oldest").module("clock_callers_info", {"duration": 3}, host=host)

    assert result["processes"][0]["calls_per_second"] == pytest.approx(20000, rel=0.1)
