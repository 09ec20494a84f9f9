"""A log gives the same diagnosis in every form that people have it, or says that it is not understood."""

import bz2
import gzip
import json
import lzma
import os

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.module_utils._logs import log_entries
from ansible_collections.timekeeping.linux.plugins.module_utils._logs.live_log import with_journal
from ansible_collections.timekeeping.linux.plugins.module_utils._saved import log_text
from ansible_collections.timekeeping.linux.plugins.module_utils._saved.log_scan import scan_log

from tests.support.hosts import BANNER, WARP, WATCHDOG, codes, event_kinds, info

VERSION = "Linux version 6.1.0 (builder@build.example) (gcc) #1 SMP"
BOOT = [
    (0.0, VERSION),
    (0.0, "Command line: ro tsc=noirqtime"),
    (2.1, "clocksource: Switched to clocksource tsc"),
    (4891.2, WATCHDOG),
    (4891.3, "clocksource: Switched to clocksource hpet"),
    (5000.0, "eth0: link up"),
]


def clock(seconds):
    return f"{int(seconds) // 3600:02}:{int(seconds) // 60 % 60:02}:{int(seconds) % 60:02}"


PREFIXES = {
    "none": lambda at: "",
    "dmesg": lambda at: f"[{at:12.6f}] ",
    "dmesg -T": lambda at: f"[Wed Apr  2 {clock(at)} 2025] ",
    "kmsg": lambda at: f"6,1,{int(at * 1e6)},-;",
    "journal": lambda at: f"Apr 02 {clock(at)} node3 kernel: ",
    "logger": lambda at: f"2025-04-02 {clock(at)} [{at:12.6f}] ",
    "logger alone": lambda at: f"2025-04-02 {clock(at)} ",
    "logger in brackets": lambda at: f"[2025-04-02T{clock(at)}Z] [{at:12.6f}] ",
    "ts": lambda at: f"Apr 02 {clock(at)} [{at:12.6f}] ",
}
DMESG = [PREFIXES["dmesg"](at) + text for at, text in BOOT]
TEXT = "\n".join(DMESG) + "\n"


@pytest.fixture
def alone(tmp_path):
    def diagnose_log(content):
        (tmp_path / "log").write_bytes(content if isinstance(content, bytes) else content.encode())
        return info(None, tmp_path / "log")

    return diagnose_log


def assert_understood(record):
    assert (record["kernel_log"]["complete"], event_kinds(record)) == (True, ["watchdog"])
    assert (record["current"], record["verdict"], record["boot_args"]) == ("hpet", "slow", ["tsc=noirqtime"])
    assert (record["advice"]["action"], codes(record)) == ("reboot", ["tsc_demoted"])


@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize("prefix", PREFIXES.values(), ids=PREFIXES)
def test_prefixes_in_either_order(prefix, step, alone):
    assert_understood(alone("\n".join([prefix(at) + text for at, text in BOOT][::step])))


@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize("days", [("Apr 01", "Apr 02"), ("Dec 31", "Jan 01")], ids=["spring", "new year"])
def test_the_last_of_several_boots_is_found_by_its_date(days, step, alone):
    boots = zip(days, ([VERSION, WARP], [VERSION, WATCHDOG]), strict=True)
    lines = [f"{day} 07:00:0{at} node3 kernel: {text}" for day, boot in boots for at, text in enumerate(boot)]
    record = alone("\n".join(lines[::step]))
    assert (record["kernel_log"]["complete"], event_kinds(record)) == (True, ["watchdog"])


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(TEXT),
        json.dumps({"InstanceId": "i-0", "Output": TEXT.replace("\n", "\r\n")}, indent=4),
        json.dumps(DMESG),
        "```\n$ aws ec2 get-console-output\n" + json.dumps({"Output": TEXT}, indent=4) + "\n```",
        "node3 | CHANGED => " + json.dumps({"stdout": TEXT, "stdout_lines": DMESG}),
        json.dumps({"Output": TEXT}).encode("utf-16"),
        f"{TEXT}$ cat /proc/version\n{VERSION}\n$ ",
        f"{VERSION}\n{TEXT}",
        TEXT + "[ 5001.000000] acme: Driver for Linux version 2.4 loaded\n",
        TEXT.replace(" ", "\xa0"),
        TEXT.replace("clocksource", "\x1b[01;31m\x1b[Kclocksource\x1b[m\x1b[K"),
        lzma.compress(TEXT.encode()),
        bz2.compress(TEXT.encode()),
    ],
    ids=[
        "string",
        "ec2",
        "list",
        "pasted json",
        "ansible",
        "utf-16 json",
        "version after",
        "version before",
        "driver",
        "nbsp",
        "grep --color",
        "xz",
        "bz2",
    ],
)
def test_wrappings(content, alone):
    assert_understood(alone(content))


@pytest.mark.parametrize(
    "content",
    [
        " ".join(DMESG),
        json.dumps({"Output": TEXT})[:-9],
        '{"a": ' * 100_000,
        "\\n".join(DMESG),
        "\n".join(json.dumps({"MESSAGE": text}) for __, text in BOOT),
        "\n".join(f'node3,kern,"{text}"' for __, text in BOOT),
        f"{TEXT}{DMESG[0]}\n",
        "\n".join([*(text for __, text in BOOT), VERSION]),
        "\n".join([VERSION, *DMESG[2:]]),
        "\n".join([*DMESG[:5], "[ 4999.0] systemd-journald[7]: Missed 12 kernel messages"]),
        "\n".join(
            f"Apr 0{day} 07:00:00 a kernel: {text}" for day, boot in ((2, BOOT), (1, BOOT[:3])) for __, text in boot
        ),
    ],
    ids=[
        "joined",
        "json cut short",
        "json too deep",
        "escaped",
        "journal json",
        "csv",
        "first line again",
        "no times",
        "wrapped",
        "overrun",
        "old boot last",
    ],
)
def test_a_log_in_doubt_is_never_complete(content, alone):
    record = alone(content)
    assert (record["kernel_log"]["complete"], "log_incomplete" in codes(record)) == (False, True)
    assert record["verdict"] != "fast"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (DMESG[:3], ("tsc", "fast", None, "none")),
        (DMESG[:4], (None, "unknown", "tsc_demoted", "reboot")),
        ([BANNER, "Switched to clocksource tsc-early"], (None, "unknown", "unproven", "measure")),
        ([BANNER, "Switching to clocksource acpi_pm"], ("acpi_pm", "slow", "no_fast_source", "measure")),
        (
            [BANNER, "Kernel command line: clocksource=hpet", DMESG[4]],
            ("hpet", "slow", "forced_by_boot_arg", "boot_args"),
        ),
    ],
)
def test_a_log_alone(lines, expected, alone):
    record = alone("\n".join(lines))
    assert (record["current"], record["verdict"], record["advice"]["code"], record["advice"]["action"]) == expected
    assert record["correctness"]["verdict"] == "unknown"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(TEXT.encode())[:-20], "cut short"),
        (lzma.compress(TEXT.encode())[:40] + bytes(99), "damaged"),
        (b"LPKSHHRH" + bytes(99), "journalctl -k --file"),
        (b"\x28\xb5\x2f\xfd" + bytes(99), "zstd"),
        (b"PK\3\4" + bytes(99), "give it as root"),
    ],
    ids=["gzip", "xz", "journal", "zstd", "zip"],
)
def test_what_is_no_text_is_refused(content, cause, alone):
    with pytest.raises(TimekeepingError, match=cause):
        alone(content)


def test_a_bomb_is_refused(alone):
    with pytest.raises(TimekeepingError, match="500 times its size"):
        alone(gzip.compress(bytes(1 << 24)) * 4096)


def test_a_log_past_the_limit_is_refused(alone, monkeypatch):
    monkeypatch.setattr(log_text, "MAX_LOG_BYTES", 1 << 20)
    with pytest.raises(TimekeepingError, match="limit of 1 MiB"):
        alone(gzip.compress(b"eth0: link up\n" * 100_000))


def test_a_flood_is_not_read_to_its_end(alone, monkeypatch):
    monkeypatch.setattr(log_entries, "MAX_LINES", 10)
    assert not alone(TEXT + "skipping watchdog check\n" * 11)["kernel_log"]["complete"]


@pytest.mark.parametrize("option", ["root", "kernel_log"])
def test_a_fifo_or_a_device_is_refused(option, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    for path in (tmp_path / "fifo", "/dev/zero"):
        with pytest.raises(TimekeepingError, match="Not a regular file"):
            info(**{"root": None, option: path})


@pytest.mark.parametrize(
    ("line", "reliable", "boots"),
    [(WATCHDOG, False, 2), ("", True, 2), ("", False, 0), ("Marking TSC unstable due to running on Hyper-V", False, 0)],
)
def test_a_live_host_reads_earlier_boots_only_for_a_reason(line, reliable, boots, tmp_path, monkeypatch):
    script = f"#!/bin/sh\ncase $1 in --boot=-[12]) echo '{BANNER}'; echo \"{WARP} $1\";; *) exit 1;; esac\n"
    (tmp_path / "journalctl").write_text(script)
    (tmp_path / "journalctl").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    log = with_journal(scan_log([f"{BANNER}\n{line}"], "ring buffer"), reliable, timeout_s=30)
    assert [boot.events[0].line[-2:] for boot in log.earlier] == ["-2", "-1"][:boots]
