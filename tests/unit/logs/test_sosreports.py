"""Reports with several logs, packed or not, and what a saved host can say about its time."""

import gzip
import io
import tarfile
import zipfile

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.module_utils._host.sources import AVAILABLE, CURRENT
from ansible_collections.timekeeping.linux.plugins.module_utils._saved import archive, log_text
from ansible_collections.timekeeping.linux.plugins.module_utils._storage.record import MAX_RECORD_BYTES

from tests.support.hosts import (
    BANNER,
    CASES,
    ON_HPET,
    WARP,
    WATCHDOG,
    codes,
    event_kinds,
    info,
    load_case,
    message_of,
    write_files,
)

DMESG = "sos_commands/kernel/dmesg"
JOURNAL = "sos_commands/logs/journalctl_--no-pager_--boot"
WRAPPED = "[90211.4] eth0: link up\n"
DEMOTED = f"{BANNER}\n{WATCHDOG}\n"
ON_TSC = {**ON_HPET, CURRENT: "tsc\n", AVAILABLE: "tsc hpet\n"}


def pack(path, files, form="xz", top="sosreport-db7/", links=()):
    if form == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
            for name, text in files.items():
                packed.writestr(top + name, text)
        return path
    with tarfile.open(path, f"w:{form}") as packed:
        for name, kind, target in links:
            member = tarfile.TarInfo(top + name)
            member.type, member.linkname = kind, target
            packed.addfile(member)
        for name, text in files.items():
            member = tarfile.TarInfo(top + name)
            member.size = len(text.encode())
            packed.addfile(member, io.BytesIO(text.encode()))
    return path


@pytest.mark.parametrize(("form", "top"), [("xz", "sos-a/"), ("gz", "./"), ("bz2", "tmp/sos-a/"), ("zip", "sos-a/")])
def test_packed_cases_give_what_unpacked_ones_do(form, top, tmp_path):
    for case in CASES:
        files = load_case(case)["files"]
        assert info(pack(tmp_path / "packed", files, form, top)) == info(write_files(tmp_path / case.stem, files))


@pytest.mark.parametrize(
    ("files", "complete", "kinds", "action"),
    [
        ({DMESG: WRAPPED, JOURNAL: DEMOTED}, True, ["watchdog"], "reboot"),
        ({DMESG: DEMOTED, JOURNAL: DEMOTED, "var/log/syslog": DEMOTED}, True, ["watchdog"], "reboot"),
        ({DMESG: DEMOTED, f"{JOURNAL}_-1": DEMOTED}, True, ["watchdog"], "platform"),
        ({DMESG: DEMOTED, f"{JOURNAL}_-1": f"{BANNER}\n{WARP}"}, True, ["watchdog"], "reboot"),
        ({DMESG: DEMOTED, "var/log/dmesg": f"{BANNER}\n{WARP}"}, True, ["watchdog"], "reboot"),
        ({DMESG: WRAPPED, "var/log/messages": DEMOTED}, True, ["watchdog"], "reboot"),
        ({DMESG: WRAPPED, "var/log/dmesg": BANNER}, False, [], "measure"),
        (
            {"proc/cmdline": "ro", DMESG: WRAPPED, "var/log/syslog": f"{DEMOTED}Command line: nohpet"},
            False,
            [],
            "measure",
        ),
        ({"var/log/dmesg": BANNER}, True, [], "measure"),
        ({"var/log/kern.log.1": BANNER, "var/log/kern.log": WATCHDOG}, True, ["watchdog"], "reboot"),
        (
            {"var/log/kern.log.2.gz": gzip.compress(DEMOTED.encode()), "var/log/kern.log": DEMOTED},
            True,
            ["watchdog"],
            "platform",
        ),
    ],
)
def test_all_logs_are_used_and_each_boot_counts_once(files, complete, kinds, action, tmp_path):
    record = info(write_files(tmp_path, {**ON_HPET, **files}))
    assert (record["kernel_log"]["complete"], event_kinds(record), record["advice"]["action"]) == (
        complete,
        kinds,
        action,
    )


def test_a_syslog_that_stopped_in_an_earlier_boot_does_not_make_the_time_wrong(tmp_path):
    record = info(write_files(tmp_path, {**ON_TSC, DMESG: WRAPPED, "var/log/messages": DEMOTED}))
    assert (record["correctness"]["verdict"], event_kinds(record)) == ("unknown", [])


def lines_of(day, *texts):
    return "".join(f"Jan {day} 10:00:00 db1 kernel: {text}\n" for text in texts)


BOOTED = lines_of(10, BANNER, "Switched to clocksource tsc")
QUIET = lines_of(18, "eth0: link up")


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"kern.log.2": BOOTED, "kern.log.1": "", "kern.log": QUIET}, None),
        ({"messages-20260117": BOOTED, "messages": QUIET}, None),
        ({"kern.log.3": QUIET, "kern.log.1": BOOTED, "kern.log": QUIET}, None),
        ({"kern.log.3": BOOTED, "kern.log.1": QUIET, "kern.log": QUIET}, "kern.log.2 is missing"),
        ({"kern.log.1": BOOTED}, "kern.log is missing"),
        ({"messages-20260111": BOOTED, "messages": QUIET}, "missing after var/log/messages-20260111"),
        ({"kern.log.2": BOOTED, "kern.log.1.gz": gzip.compress(b"a" * 99)[:-9], "kern.log": QUIET}, "cut short"),
        ({"kern.log.2": BOOTED, "kern.log.1": b"\x93\x07\xfe" * 9, "kern.log": QUIET}, "no line of a kernel log"),
        ({"kern.log.2": BOOTED, "kern.log.1": QUIET * 99, "kern.log": QUIET}, "past the limit"),
        ({"kern.log.1": BOOTED, "kern.log": lines_of(18, "Missed 9 kernel messages")}, "does not reach back"),
    ],
)
def test_a_gap_between_rotated_logs_ends_what_is_known_of_a_boot(files, problem, tmp_path, monkeypatch):
    monkeypatch.setattr(log_text, "MAX_LOG_BYTES", 2000)
    record = info(write_files(tmp_path / "var/log", files).parents[1])
    assert (record["verdict"], record["kernel_log"]["complete"]) == (("unknown", False) if problem else ("fast", True))
    assert problem is None or problem in message_of(record, "log_incomplete")


def test_a_log_of_which_sos_kept_only_the_end_has_a_gap(tmp_path):
    files = {"var/log/messages.1": BOOTED, "sos_strings/logs/var.log.messages.tailed": QUIET}
    assert info(pack(tmp_path / "packed", files))["verdict"] == "unknown"


def test_logs_at_the_top_count_only_where_there_are_no_others(tmp_path):
    files = {**ON_HPET, "dmesg.txt": f"{BANNER}\n{WARP}", DMESG: DEMOTED}
    for root in (pack(tmp_path / "packed", files), write_files(tmp_path / "unpacked", files)):
        assert event_kinds(info(root)) == ["watchdog"]


def test_a_supportconfigs_oldest_boot_may_be_its_only_one(tmp_path):
    log = lines_of(10, BANNER, WATCHDOG, "Switched to clocksource hpet")
    text = "".join(f"#==[ Command ]====#\n# journalctl --boot={number}\n{log}\n" for number in (0, 1))
    assert codes(info(write_files(tmp_path, {"boot.txt": text}))) == ["tsc_demoted"]


def test_a_directory_may_hold_only_logs(tmp_path):
    assert event_kinds(info(write_files(tmp_path, {"var/log/messages": DEMOTED}))) == ["watchdog"]


def test_a_log_from_another_kernel_is_named(tmp_path):
    record = info(write_files(tmp_path, {**ON_HPET, "proc/sys/kernel/osrelease": "6.6.0", "old": DEMOTED}), "old")
    messages = {finding["code"]: finding["message"] for finding in record["findings"]}
    assert "old is from a boot of 6.1.0, not 6.6.0" in messages["log_from_another_kernel"]
    assert (record["kernel_log"]["complete"], event_kinds(record)) == (False, [])


@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("given_as", ["log", "file", "directory", "archive"])
def test_a_supportconfig(given_as, line_end, tmp_path):
    log = f"{DEMOTED}clocksource: Switched to clocksource hpet"
    parts = {
        "/bin/uname -a": "Linux node3 6.1.0 #1 SMP x86_64 GNU/Linux",
        "/boot/grub2/grub.cfg": "linux /vmlinuz clocksource=acpi_pm",
        "/proc/cmdline": "ro nohpet",
        "/usr/bin/journalctl --no-pager --boot 0": log,
        "/bin/dmesg -T": log,
        "/var/log/boot.msg": BANNER,
    }
    text = "".join(f"#==[ Command ]====#\n# {title}\n{body}\n\n" for title, body in parts.items())
    files = {"boot.txt": text.replace("\n", line_end)}
    path = write_files(tmp_path, files) / "boot.txt"
    roots = {"log": None, "file": path, "directory": tmp_path, "archive": pack(tmp_path / "scc.txz", files)}
    record = info(roots[given_as], path if given_as == "log" else None)
    assert (record["current"], record["boot_args"], record["platform"]["architecture"]) == (
        "hpet",
        ["nohpet"],
        "x86_64",
    )
    assert (record["advice"]["action"], codes(record)) == ("reboot", ["tsc_demoted"])


@pytest.mark.parametrize(
    ("frequency", "skew", "status", "expected"),
    [
        ("\x1b[1m12.400\xa0ppm slow", 0.1, "Normal", ("unknown", -12.4, True)),
        ("6000.000 ppm slow", 2, "Normal", ("wrong", -6000, True)),
        ("6000.000 ppm fast", 1000000, "Normal", ("unknown", 6000, True)),
        ("6000.000 ppm fast", 0, "Not synchronised", ("unknown", None, False)),
    ],
)
def test_a_saved_chronyc_tracking(frequency, skew, status, expected, tmp_path):
    text = f"Frequency : {frequency}\nResidual freq : +9.0 ppm\nSkew : {skew} ppm\nLeap status : {status}\n"
    found = info(write_files(tmp_path, {**ON_TSC, "sos_commands/chrony/chronyc_tracking": text}))["correctness"]
    assert (found["verdict"], found["rate_ppm"], found["synchronized"], found["proved"]) == (*expected, False)


def test_no_member_leads_out_of_the_archive(tmp_path):
    outside = write_files(tmp_path / "outside", {"cmdline": "notsc"})
    links = [
        ("proc/cmdline", tarfile.SYMTYPE, str(outside / "cmdline")),
        ("etc/os-release", tarfile.LNKTYPE, str(outside / "cmdline")),
        ("sys/class/dmi/id", tarfile.SYMTYPE, str(outside)),
        (DMESG, tarfile.FIFOTYPE, ""),
    ]
    files = {**ON_HPET, "sys/class/dmi/id/sys_vendor": "x", f"etc/tuned/../../../..{outside}/tuned.conf": "x"}
    assert info(pack(tmp_path / "packed", files, links=links))["boot_args"] is None
    assert [path.name for path in outside.iterdir()] == ["cmdline"]


def test_a_named_log_is_found_inside_an_archive_or_beside_it(tmp_path):
    path = pack(tmp_path / "packed", {**ON_HPET, DMESG: WARP, "var/log/console": DEMOTED})
    assert event_kinds(info(path, "var/log/console")) == ["watchdog"]
    assert event_kinds(info(path, write_files(tmp_path, {"log": DEMOTED}) / "log")) == ["watchdog"]


def test_links_and_tailed_logs_inside_an_archive(tmp_path):
    files = {**ON_HPET, "usr/lib/os-release": "notsc", "sos_strings/logs/var.log.messages.tailed": DEMOTED}
    record = info(pack(tmp_path / "packed", files, links=[("proc/cmdline", tarfile.SYMTYPE, "../usr/lib/os-release")]))
    assert (record["boot_args"], event_kinds(record)) == (["notsc"], ["watchdog"])


@pytest.mark.parametrize("form", ["xz", "gz", "bz2", "zip"])
def test_an_archive_that_is_cut_short_is_refused(form, tmp_path):
    path = pack(tmp_path / "packed", {**ON_HPET, DMESG: "".join(f"{n**3}\n" for n in range(20000))}, form)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(TimekeepingError, match="cannot be read as an archive"):
        info(path)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a/proc/cmdline": "", "b/proc/cmdline": ""}, r"more than one host \(a, b\)"),
        ({"a/kern.log": BANNER, "b/kern.log": BANNER}, r"more than one host \(a, b\)"),
        ({"a/x": ""}, "not the root of a host"),
    ],
)
def test_an_archive_holds_one_host(files, cause, tmp_path):
    with pytest.raises(TimekeepingError, match=cause):
        info(pack(tmp_path / "packed", files, top=""))


@pytest.mark.parametrize(
    ("name", "size", "kind", "cause"),
    [
        (DMESG, 3 << 30, tarfile.REGTYPE, "limit of 2,048 MiB"),
        ("core", 17 << 30, tarfile.REGTYPE, "16 GiB unpacked"),
        ("proc/cpuinfo", 17 << 20, tarfile.REGTYPE, "16 MiB in proc/cpuinfo"),
        ("header", 1 << 30, tarfile.XHDTYPE, "1 MiB in one header"),
    ],
)
def test_a_member_past_the_limit_is_refused_unread(name, size, kind, cause, tmp_path):
    member = tarfile.TarInfo(name)
    member.size, member.type = size, kind
    (tmp_path / "packed").write_bytes(gzip.compress(member.tobuf(tarfile.GNU_FORMAT) + bytes(2 << 20)))
    with pytest.raises(TimekeepingError, match=cause):
        info(tmp_path / "packed")


def test_too_many_members_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_MEMBERS", 2)
    with pytest.raises(TimekeepingError, match="more than 2 members"):
        info(pack(tmp_path / "packed", ON_HPET))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[" * 100_000, "RecursionError"),
        ('{"version": 1, "id": "\\"", "a": ' + "[" * 100_000 + "]" * 100_000 + "}", "RecursionError"),
        (" " * MAX_RECORD_BYTES + "{}", "larger than"),
        ('{"version": 1, "id": "\\"' + "[" * 40 + '"}', None),
    ],
    ids=["deep", "deep and valid", "large", "brackets in a string"],
)
def test_the_limits_of_our_own_records(content, cause, tmp_path):
    record = info(write_files(tmp_path, {**ON_HPET, "run/timekeeping/record.json": content}))
    problems = [finding["message"] for finding in record["findings"] if finding["code"] == "record_unreadable"]
    assert [cause in problem for problem in problems] == ([True] if cause else [])
