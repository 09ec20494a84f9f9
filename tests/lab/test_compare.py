"""Comparisons in a real guest on hpet."""

import json

import pytest

from tests.lab.daemons import install
from tests.lab.waiting import wait_until
from tests.support.tool import tool_bytes

pytestmark = pytest.mark.slow

COMPARE = "timekeeping compare --accept-inconclusive"
READS_THE_CLOCK = "import time; [time.time() for _ in range(300000)]"
REDIS = ("redis-server", "redis-tools", "libatomic1", "libjemalloc2", "liblzf1")
CLIENT = "--figure higher --pattern '([0-9.]+) requests per second' -- redis-benchmark -q -t get -n 20000 -P 16"


@pytest.fixture
def guest(lab):
    guest = lab.start("web1", "no-watchdog", clocksource="hpet")
    guest.put("/usr/local/bin/timekeeping", tool_bytes(), 0o755)
    return guest


@pytest.mark.alone
def test_only_a_program_that_reads_the_clock_is_faster_on_tsc(guest, ansible):
    options = {"argv": ["python3", "-Sc", READS_THE_CLOCK], "pairs": 8, "accept_inconclusive": True, "user": "nobody"}
    print(result := ansible.module("clocksource_compare", options, host=guest.variables))
    assert (result["verdict"], result["other"], guest.clocksource) == ("faster", "tsc", "hpet")
    print(text := guest.ssh(f"{COMPARE} --json --pairs 20 -- sh -c 'head -c 20M /dev/zero | md5sum'"))
    assert (json.loads(text)["verdict"] != "faster", guest.ssh("ls /run/timekeeping/*.json", check=False)) == (True, "")


def test_redis(guest):
    install(guest, *REDIS)
    guest.ssh("systemd-run --quiet redis-server --save '' --bind 127.0.0.1; until redis-cli ping; do sleep 1; done")
    print(text := guest.ssh(f"{COMPARE} {CLIENT} 2>&1"))
    assert ("95% interval" in " ".join(text.split()), guest.clocksource) == (True, "hpet")


def test_the_next_run_cleans_up_after_a_kill_on_either_source(guest):
    current = "/sys/devices/system/clocksource/clocksource0/current_clocksource"
    for source in ("hpet", "tsc"):
        killer = f"[ -e /run/timekeeping/record.json ] && grep -q {source} {current} && kill -9 $PPID; true"
        guest.ssh(f"{COMPARE} -- sh -c '{killer}'", check=False)
        wait_until(lambda: "change_unverified" in guest.ssh("timekeeping --no-checks", check=False), "the finding", 30)
        assert guest.clocksource == source
        guest.ssh(f"{COMPARE} --pairs 6 -- true")
        assert (guest.clocksource, guest.ssh("ls /run/timekeeping/*.json", check=False)) == ("hpet", "")
