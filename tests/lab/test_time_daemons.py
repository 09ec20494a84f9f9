"""Real daemons that keep no time get their cause, from the live host and from the output of the shell line."""

import json
import shutil
import subprocess
import time

import pytest

from tests.lab.daemons import CHRONY, start_chrony, start_server, start_timesyncd
from tests.lab.playbooks import Operator
from tests.lab.waiting import wait_until
from tests.support.tool import run_tool, tool_bytes, write_tool

pytestmark = pytest.mark.slow

# Four polls of each daemon, as the lab sets it up.
CHRONY_GRACE_S = 8
TIMESYNCD_GRACE_S = 64


@pytest.fixture
def causes(tmp_path):
    tool = write_tool(tmp_path)
    line = run_tool(tool, "explain", "-")[1].splitlines()[-1]

    def live_and_pasted(guest):
        guest.put("/usr/local/bin/timekeeping", tool_bytes(), 0o755)
        pasted = guest.ssh(f"exec 2>&1; {line}")
        print(pasted.partition("[    0.0")[0])
        answers = (
            run_tool(tool, "explain", "-", "--json", stdin=pasted.encode())[1],
            guest.ssh("timekeeping --json", check=False),
        )
        assert "makestep" not in "".join(answers)
        return {json.loads(answer)["correctness"]["daemon_fault"] for answer in answers}

    return live_and_pasted


def restart_chrony(guest, servers):
    lines = "".join(f"server {address} minpoll 1 maxpoll 1\n" for address in servers)
    guest.put("/etc/chrony.conf", (lines + CHRONY.partition("\n")[2]).encode())
    guest.ssh("pkill chronyd; while pgrep chronyd; do sleep 0.2; done; chronyd -u root -f /etc/chrony.conf")


def wait_for_sources(guest, pattern):
    wait_until(lambda: guest.ssh(f"chronyc -n sources | grep -E '{pattern}'", check=False), pattern, 120, 2)


def test_chrony(lab, causes):
    start_chrony(guest := lab.start("web1"))
    assert causes(guest) == {None}
    guest.switch("hpet")
    assert causes(guest) == {None}

    guest.ssh("pkill -f '^[^ ]*python3 /root/server.py'")
    wait_for_sources(guest, "127.0.0.1 +[0-9]+ +1 +0 ")
    assert causes(guest) == {"no_answer"}, "a server that has stopped answering"

    guest.put("/etc/chrony.conf", b"server 127.0.0.1\nport 0\n")
    guest.ssh("pkill chronyd; while pgrep chronyd; do sleep 0.2; done; chronyd -u root -f /etc/chrony.conf")
    assert causes(guest) == {None}, "a daemon that has just started"

    restart_chrony(guest, ["127.0.0.1"])
    time.sleep(CHRONY_GRACE_S)
    assert causes(guest) == {"no_answer"}, "a server that has never answered"

    start_server(guest, 0)
    start_server(guest, 900, "127.0.0.2")
    restart_chrony(guest, ["127.0.0.1", "127.0.0.2"])
    time.sleep(CHRONY_GRACE_S)
    wait_for_sources(guest, "^.x 127.0.0.2")
    assert causes(guest) == {"servers_disagree"}


def test_timesyncd(lab, causes):
    start_timesyncd(guest := lab.start("web1"))
    assert causes(guest) == {None}
    guest.switch("hpet")
    assert causes(guest) == {None}
    guest.ssh("pkill -f '^[^ ]*python3 /root/server.py' && systemctl restart systemd-timesyncd")
    started = time.monotonic()
    assert causes(guest) == {None}, "a daemon that has just started"
    time.sleep(max(0, started + TIMESYNCD_GRACE_S - time.monotonic()))
    assert causes(guest) == {"no_answer"}


@pytest.fixture
def synchronized_controller(ansible, tmp_path):
    """A stand-in for chronyd, which only sleeps, and for its client."""
    shutil.copy(shutil.which("sleep"), tmp_path / "chronyd")
    (tmp_path / "chronyc").write_text("#!/bin/sh\necho 'System time : 0.000010000 seconds fast of NTP time'\n")
    (tmp_path / "chronyc").chmod(0o755)
    ansible.environment["PATH"] = f"{tmp_path}:{ansible.environment['PATH']}"
    with subprocess.Popen([tmp_path / "chronyd", "600"]) as process:
        yield ansible
        process.kill()


@pytest.mark.alone  # other tests' controllers would see the stand-in
def test_a_clock_that_was_set_wrong_with_its_rtc_is_never_ok(lab, synchronized_controller):
    guest = lab.start("web1")
    guest.ssh("ln -sf rtc0 /dev/rtc")  # udev would make this, and the guest runs none
    guest.ssh("timedatectl set-time \"$(date -d '2 hours 7 minutes' '+%F %T')\"")
    guest.put("/usr/local/bin/timekeeping", tool_bytes(), 0o755)
    found = json.loads(guest.ssh("timekeeping --json", check=False))["correctness"]
    assert (found["offset"], abs(found["offset_s"]) < 3) == ("unknown", True), "the RTC agrees with the clock"

    found = Operator(synchronized_controller, guest).run("audit", "--become")[1]["facts"]["correctness"]
    assert (found["offset"], found["offset_source"]) == ("wrong", "controller")
