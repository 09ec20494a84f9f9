import gzip
import itertools
import random
import tracemalloc

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._logs.live_log import combine, read_journal
from ansible_collections.timekeeping.linux.plugins.module_utils._saved.log_scan import scan_log
from ansible_collections.timekeeping.linux.plugins.module_utils._saved.observe import observe_saved

from tests.support.hosts import BANNER, GUESS, WARP, WATCHDOG

VERSION = "Linux version 6.1.0 (builder@build.example) (gcc) #1 SMP"


def scan(*lines):
    return scan_log(["\n".join(lines)], "test")


def kinds(log):
    return [event.kind for event in log.events]


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        (WARP, "out_of_sync"),
        ("tsc: Marking TSC unstable due to check_tsc_sync_source failed", "out_of_sync"),
        ("tsc: Marking TSC unstable due to KVM discovered backwards TSC", "out_of_sync"),
        ("clocksource:         CPUs 2-3 ahead of CPU 1 for clocksource tsc.", "out_of_sync"),
        ("clocksource:         CPUs 0 behind CPU 17 for clocksource tsc-early.", "out_of_sync"),
        ("clocksource: Marking clocksource tsc unstable due to inter CPU skew", "out_of_sync"),
        ("Clocksource tsc unstable (delta = -250 ns)", "watchdog"),
        ("timekeeping watchdog on CPU1: Marking clocksource 'tsc-early' as unstable because the skew", "watchdog"),
        ("clocksource: Marking clocksource tsc-early unstable due to frequency skew", "watchdog"),
        (WATCHDOG, "watchdog"),
        (GUESS, "other_cause"),
        ("arch_timer: Enabling global workaround for Allwinner erratum UNKNOWN1", "erratum"),
        ("clocksource: wd-tsc-wd read-back delay of 171040ns, clock-skew test skipped!", "skipped_check"),
        ("clocksource: Watchdog remote CPU 3 read timed out", "skipped_check"),
        ("arch_timer: Enabling local workaround for ARM erratum 1418040", None),
        ("timekeeping watchdog on CPU1: Marking clocksource 'hpet' as unstable because the skew", None),
        ("clocksource:         CPUs 2 ahead of CPU 1 for clocksource kvm-clock.", None),
        ("clocksource: Checking clocksource tsc synchronization from CPU 1 to CPUs 0.", None),
        ("clocksource: timekeeping watchdog on CPU0: hpet retried 2 times before success", None),
        ("TSC found unstable after boot, most likely due to broken BIOS. Use 'tsc=unstable'.", None),
        ("sched_clock: Marking unstable (412008113420, 1733902)<-(412031554811, -21707489)", None),
        ("[Firmware Bug]: TSC ADJUST differs: CPU0 0 --> -2. Restoring", None),
    ],
)
def test_kinds(line, kind):
    assert kinds(scan(BANNER, f"[    1.000000] {line}")) == ([kind] if kind else [])


@pytest.mark.parametrize(
    "prefix",
    [
        "",
        "[    1.000000] ",
        "<4>[    1.000000][    T1] ",
        "kern  :warn  : [    1.000000] ",
        "\x1b[32m[    1.000000] \x1b[0m",
        "[Sun Mar  9 06:12:40 2025] ",
        "[So Mär  9 06:12:40 2025] ",
        "2025-03-09T06:12:40,000000+00:00 ",
        "2025-03-09T06:12:40,000000+0000 ",
        "4,812,1000000,-;",
        "Mar 09 06:12:40 node7 kernel: ",
        "Mär 09 06:12:40 node7 kernel: ",
        "Mar 09 06:12:40.123456 node7 kernel: ",
        "Mar  9 06:12:40 kernel: [    1.000000] ",
        "Mar  9 06:12:40 node7 kern.warn kernel: [    1.000000] ",
        "Sun 2025-03-09 06:12:40 UTC node7 kernel: ",
        "2025-03-09T06:12:40.000000+00:00 node7 kernel: ",
        "[    1.000000] node7 kernel: ",
    ],
)
def test_formats(prefix):
    log = scan(*(prefix + line for line in (VERSION, "Hypervisor detected: Xen HVM", WATCHDOG)))
    assert (log.complete, log.hypervisor, kinds(log)) == (True, "Xen HVM", ["watchdog"])


@pytest.mark.parametrize(
    "prefix",
    [
        "Mar  9 07:00:00 node7 sudo: COMMAND=/usr/bin/grep ",
        "2025-03-09T07:00:00.000000+00:00 node7 agent[81]: saw kernel: ",
        "Sun 2025-03-09 07:00:00 UTC node7 agent[81]: ",
        "[   99.000000] node7 agent[81]: ",
        "[   99.000000] systemd[1]: ",
    ],
)
def test_other_programs_that_quote_the_kernel_do_not_count(prefix):
    assert kinds(scan(BANNER, WATCHDOG, prefix + WARP, prefix + VERSION)) == ["watchdog"]


def test_only_the_last_boot_counts():
    log = scan(BANNER, "Hypervisor detected: KVM", WARP, "cut short\0\0\0" + BANNER, GUESS)
    assert (log.complete, log.hypervisor, kinds(log)) == (True, None, ["other_cause"])


@pytest.mark.parametrize("marker", ["-- Reboot --", "-- Boot 5d1c0ffee0004b6f8a7e2c9b31d04a77 --"])
def test_a_last_boot_without_its_start_is_incomplete(marker):
    log = scan(BANNER, WARP, marker, "eth0: link up")
    assert (log.complete, kinds(log)) == (False, [])


def test_a_flood_of_one_kind_hides_no_other():
    assert kinds(scan(BANNER, *["skipping watchdog check"] * 1000, WARP)) == ["skipped_check"] * 5 + ["out_of_sync"]


def test_chunks_may_be_cut_anywhere():
    text = "\n".join([BANNER, WARP, BANNER, "noise", WATCHDOG, GUESS])
    generator = random.Random(1)
    for __ in range(200):
        cuts = [0, *sorted(generator.sample(range(len(text)), 8)), len(text)]
        assert scan_log([text[a:b] for a, b in itertools.pairwise(cuts)], "x") == scan_log([text], "x")


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: gzip.compress(text.encode()),
        lambda text: b"usb: caf\xe9 \xff\n" + text.encode() + b" \xfe",
    ],
    ids=["utf-16", "bom", "gzip", "not-utf-8"],
)
def test_encodings(encode, tmp_path):
    (tmp_path / "log").write_bytes(encode(f"{BANNER}\n{WATCHDOG}"))
    log = observe_saved(None, str(tmp_path / "log")).log
    assert (log.complete, kinds(log)) == (True, ["watchdog"])


def test_a_gigabyte_takes_constant_memory(tmp_path):
    with open(tmp_path / "log", "wb") as file:
        file.write(f"{BANNER}\n".encode() + b"[ 5.0] br0: port 3(veth41c0) entered disabled state\n" * 200_000)
        file.seek(1 << 30)  # a hole: one endless line, and no disk
        file.write(f"\n{WATCHDOG}\n".encode())
    tracemalloc.start()
    log = observe_saved(None, str(tmp_path / "log")).log
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (log.complete, kinds(log)) == (True, ["watchdog"])
    assert peak < 4 << 20


@pytest.mark.parametrize(
    ("ending", "readable", "complete"),
    [("exit 0", True, True), ("exit 1", True, False), ("exec /bin/sleep 60", True, False)],
)
def test_the_journal_is_complete_only_if_it_was_read_to_its_end(ending, readable, complete, tmp_path, monkeypatch):
    (tmp_path / "journalctl").write_text(f"#!/bin/sh\necho '{BANNER}'\n{ending}\n")
    (tmp_path / "journalctl").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    log = read_journal(timeout_s=2)
    assert (log.readable, log.complete) == (readable, complete)


def test_the_journal_fills_in_a_wrapped_ring():
    ring = scan(WATCHDOG)._replace(problem="wrapped")
    both = combine(ring, scan(BANNER, WARP))
    assert (both.complete, both.problem, kinds(both)) == (True, None, ["out_of_sync", "watchdog"])
    assert combine(ring, scan("")) == combine(ring, None) == ring
    assert combine(ring, scan("systemd-journald[7]: Journal started")) == ring
    assert not combine(ring, scan(WARP)).complete
