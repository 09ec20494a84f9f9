"""What people paste: commands and their output, excerpts, several hosts, and too little."""

import json

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.collection_line import COLLECTION_LINE
from ansible_collections.timekeeping.linux.plugins.module_utils._host.sources import AVAILABLE, CURRENT, DIRECTORY
from ansible_collections.timekeeping.linux.plugins.module_utils._saved.pasted import CHARACTERS_AT_EACH_END

from tests.support.controller import REPOSITORY
from tests.support.hosts import BANNER, GUESS, WARP, WATCHDOG, codes, event_kinds, facts, message_of

VERSION = BANNER.partition("] ")[2]
TO_TSC, TO_HPET = (f"clocksource: Switched to clocksource {name}" for name in ("tsc", "hpet"))
DETECTED = "tsc: Detected 2395.410 MHz processor"
HEALTHY = [BANNER, f"[ 0.1] {DETECTED}", f"[ 2.0] {TO_TSC}"]
EVENT = [f"[ 8120.0] {WATCHDOG}", f"[ 8120.1] {TO_HPET}"]


def registered(name):
    return f"clocksource: {name}: mask: 0xffffffff max_cycles: 0xffffffff, max_idle_ns: 1 ns"


def syslog(date, host, *texts):
    return [f"{date} {host} kernel: {text}" for text in texts]


@pytest.mark.parametrize(
    "lines",
    [
        [f"[root@db1 ~]# cat /{CURRENT}", "hpet", f"[root@db1 ~]# cat /{AVAILABLE}", "", "tsc hpet acpi_pm "],
        [f"$ cat /{DIRECTORY}/*", "tsc hpet acpi_pm", "hpet", "cat: unbind_clocksource: Permission denied"],
        [f"> cat /{DIRECTORY}/{{current,available}}_clocksource", "> hpet", "> tsc hpet acpi_pm"],
        ["db1:/sys # cat available_clocksource current_clocksource", "tsc hpet acpi_pm", "hpet"],
        [f"==> /{AVAILABLE} <==", "tsc hpet acpi_pm", "", f"==> /{CURRENT} <==", "hpet"],
        [f"/{AVAILABLE}:tsc hpet acpi_pm ", f"/{CURRENT}:hpet"],
        [f"`cat /{CURRENT}`", "```", "hpet", "```", "and", f"`cat /{AVAILABLE}`", "`tsc hpet acpi_pm`"],
    ],
    ids=["prompts", "glob", "quoted braces", "relative", "tail", "grep", "markdown"],
)
@pytest.mark.parametrize("filler", [0, 20_000], ids=["short", "after a long log"])
def test_pasted_sysfs_files_outrank_the_log(lines, filler, explain):
    record = explain(*HEALTHY, *["[ 9.0] br0: port 3(veth41c0) entered disabled state"] * filler, *lines)
    assert (record["current"], record["available"]) == ("hpet", ["tsc", "hpet", "acpi_pm"])
    assert (record["advice"]["code"], record["advice"]["command"]) == ("faster_source_available", None)


@pytest.mark.parametrize(
    "lines",
    [
        [f"$ cat /{CURRENT}", "Thanks"],
        [f"$ cat /{CURRENT}", "tsc is gone"],
        [f"$ cat /{CURRENT}", f"cat: /{CURRENT}: No such file or directory"],
        [f"$ echo tsc | sudo tee /{CURRENT}", "tsc"],
        [f"May 10 10:09:10 db1 sudo: COMMAND=/bin/cat /{CURRENT}", "tsc"],
        [f"$ cat /{CURRENT}", "hpet", f"$ cat /{CURRENT}", "tsc"],
    ],
    ids=["remark", "prose", "error", "write", "logged", "two values"],
)
def test_what_is_no_output_names_no_clocksource(lines, explain):
    assert explain(*lines)["current"] is None


@pytest.mark.parametrize("lines", [["$ cat /proc/cmdline", "root=/dev/sda ro quiet vdso=0"], ["BOOT_IMAGE=/a vdso=0"]])
def test_a_pasted_command_line_outranks_the_logged_one(lines, explain):
    record = explain(BANNER, "[ 0.0] Command line: ro", *HEALTHY[1:], *lines)
    assert (record["boot_args"], record["advice"]["code"]) == (["vdso=0"], "vdso_disabled")


def padded_to(length, *lines):
    """Returns the lines and then blank ones, as a text of exactly that length."""
    return "".join(f"{line}\n" for line in lines).ljust(length, "\n")


@pytest.mark.parametrize("middle", [0, 1000], ids=["nothing between the ends", "a middle"])
def test_a_command_line_that_the_start_of_a_long_paste_cuts_is_not_taken_for_the_whole(middle, explain):
    start = padded_to(CHARACTERS_AT_EACH_END - 15, BANNER, "[ 0.0] Command line: ro vdso=0", *HEALTHY[1:])
    end = padded_to(CHARACTERS_AT_EACH_END + middle, " vdso=0")
    assert explain(f"{start}BOOT_IMAGE=/a b{end}")["boot_args"] == ["vdso=0"]


def test_the_rest_of_a_log_line_at_the_end_of_a_long_paste_is_not_taken_for_a_command(explain):
    start = padded_to(2 * CHARACTERS_AT_EACH_END, *HEALTHY)
    end = padded_to(CHARACTERS_AT_EACH_END - 1, "BOOT_IMAGE=/other vdso=0")
    assert not explain(f"{start}[ 9.0] kexec-tools: loaded {end}")["boot_args"]


def test_output_at_the_end_of_a_long_paste_does_not_answer_a_command_at_its_start(explain):
    start = padded_to(2 * CHARACTERS_AT_EACH_END, *HEALTHY, f"$ cat /{CURRENT}")
    end = padded_to(CHARACTERS_AT_EACH_END - 1, "hpet")
    assert explain(f"{start}$ cat /etc/wanted_source\n{end}")["current"] == "tsc"


def test_a_pasted_tsc_beside_the_log_of_a_boot_that_left_it_is_not_wrong(explain):
    record = explain(*EVENT, f"$ cat /{CURRENT}", "tsc")
    assert (record["current"], record["correctness"]["verdict"]) == ("tsc", "unknown")


def by_ansible(host, lines):
    return f"{host} | CHANGED => {json.dumps({'stdout_lines': lines}, indent=4)}"


@pytest.mark.parametrize(
    "lines",
    [
        ["ops@db1:~$ dmesg", *HEALTHY, *EVENT, "ops@db2:~$ dmesg", *HEALTHY],
        [f"ops@db1:~$ cat /{AVAILABLE}", "hpet", f"ops@db2:~$ cat /{CURRENT}", "tsc"],
        ["db1 | CHANGED | rc=0 >>", *HEALTHY, *EVENT, "db2 | CHANGED | rc=0 >>", *HEALTHY],
        [by_ansible("db1", [*HEALTHY, *EVENT]), by_ansible("db2", HEALTHY)],
        [*(f"db1: {line}" for line in (*HEALTHY, *EVENT)), *(f"db2: {line}" for line in HEALTHY)],
        [f"<6>1 2024-05-10T10:09:10Z {host} kernel - - - {text}" for host in ("db1", "db2") for text in HEALTHY],
    ],
    ids=["prompts", "sysfs", "ansible", "ansible json", "pdsh", "rfc 5424"],
)
def test_several_hosts_are_named_as_such(lines, explain):
    record = explain(*lines)
    assert (record["verdict"], record["current"], event_kinds(record)) == ("unknown", None, [])
    assert "several hosts (db1, db2)" in record["findings"][0]["message"]


@pytest.mark.parametrize("early", ["localhost.localdomain", "db1.example.org"])
def test_a_host_may_have_another_name_early_in_its_boot(early, explain):
    record = explain(*syslog("May 10 10:00:00", early, VERSION), *syslog("May 10 11:00:00", "db1", WATCHDOG, TO_HPET))
    assert (record["kernel_log"]["complete"], record["current"]) == (True, "hpet")


def test_another_program_is_known_in_rfc_5424_too(explain):
    lines = [f"<6>1 2024-05-10T10:09:10Z db1 kernel - - - {text}" for text in (VERSION, TO_TSC)]
    record = explain(*lines, f"<85>1 2024-05-10T11:00:00Z db1 sudo 81 - - COMMAND=grep {WARP}")
    assert (record["kernel_log"]["complete"], record["verdict"], event_kinds(record)) == (True, "fast", [])


DATED_BOOT = syslog("May 10 10:00:00", "db1", VERSION, DETECTED, TO_TSC)


@pytest.mark.parametrize(
    ("lines", "current"),
    [
        ([*syslog("May 12 10:00:00", "db1", WATCHDOG, TO_HPET), *DATED_BOOT], "hpet"),
        ([*EVENT, *HEALTHY], None),
        ([*syslog("May 12 10:00:00", "db1", WATCHDOG, TO_HPET), *HEALTHY], None),
        ([WATCHDOG, TO_HPET, VERSION, DETECTED, TO_TSC], None),
        ([*DATED_BOOT, *syslog("May 10 09:00:00", "db1", WATCHDOG, TO_HPET)], None),
    ],
    ids=["dates", "uptimes", "two forms", "no times", "the clock was set back"],
)
def test_an_event_is_not_lost_above_the_start_of_its_boot(lines, current, explain):
    record = explain(*lines)
    assert (record["current"], record["advice"]["code"]) == (current, "tsc_demoted")
    assert not record["kernel_log"]["complete"]


@pytest.mark.parametrize(
    "lines",
    [
        [*syslog("May 09 10:00:00", "db1", WATCHDOG, TO_HPET), *DATED_BOOT],
        [*EVENT, "-- Reboot --", *HEALTHY],
        [*HEALTHY, *EVENT, *HEALTHY],
    ],
    ids=["dates", "marker", "two starts"],
)
def test_an_event_of_an_earlier_boot_stays_there(lines, explain):
    record = explain(*lines)
    assert (record["verdict"], record["kernel_log"]["complete"], codes(record)) == ("fast", True, [])


@pytest.mark.parametrize("again", [[*HEALTHY, *EVENT], HEALTHY[1:], EVENT], ids=["all", "the boot", "the event"])
def test_lines_that_are_pasted_twice_are_one_boot(again, explain):
    record = explain(*HEALTHY, *EVENT, *again)
    assert (record["current"], record["advice"]["action"], event_kinds(record)) == ("hpet", "reboot", ["watchdog"])


def test_a_search_through_several_boots_shows_that_a_demotion_recurs(explain):
    record = explain(*(line for day in (10, 11) for line in syslog(f"May {day} 10:00:00", "db1", DETECTED, WATCHDOG)))
    assert (record["advice"]["action"], "demotion_recurs" in codes(record)) == ("platform", True)


@pytest.mark.parametrize(
    ("lines", "current"),
    [
        ([registered("tsc"), TO_TSC], None),
        ([registered("hpet"), TO_HPET], None),
        ([registered("refined-jiffies"), registered("tsc"), TO_TSC], "tsc"),
        ([TO_TSC, TO_HPET], "hpet"),
        ([*HEALTHY, "[ 90.0] systemd-journald[7]: Missed 12 kernel messages"], None),
        ([*HEALTHY, "[...]", *EVENT], "hpet"),
        ([*HEALTHY, "[...]"], None),
    ],
)
def test_an_excerpt_shows_the_clocksource_only_if_it_could_not_hide_a_later_switch(lines, current, explain):
    record = explain(*lines)
    assert (record["current"], record["kernel_log"]["complete"]) == (current, False)


def test_an_excerpt_shows_the_watchdogs_figures(explain):
    record = explain(
        "[ 77.1] clocksource: 'hpet' wd_nsec: 499871310 wd_now: 2 wd_last: 1 mask: ffffffff",
        "[ 77.2] clocksource: 'tsc' cs_nsec: 503118422 cs_now: 2 cs_last: 1 mask: ffffffffffffffff",
        f"[ 77.3] {WATCHDOG}",
    )
    assert (record["verdict"], record["advice"]["code"]) == ("slow", "tsc_demoted")
    assert "503.118 ms while hpet counted 499.871 ms" in record["findings"][0]["message"]
    assert "sysfs" not in str(record["findings"])


def test_what_every_hyperv_guest_logs_is_no_fault(explain):
    record = explain("[ 0.0] tsc: Marking TSC unstable due to running on Hyper-V")
    assert (record["platform"]["hypervisor"], record["advice"]["code"]) == ("hyperv", "unproven")


OLD_VERSION = BANNER.replace("6.1.0", "4.4.0-1128-aws")
ON_XEN = [registered("xen"), "clocksource: Switched to clocksource xen"]
ON_KVM = [BANNER, "Hypervisor detected: KVM", "Switched to clocksource kvm-clock", "Unstable clock detected"]


@pytest.mark.parametrize(
    ("lines", "advice"),
    [
        (
            [
                OLD_VERSION,
                "Hypervisor detected: Xen",
                "Booting paravirtualized kernel on Xen HVM",
                *ON_XEN,
                registered("tsc"),
            ],
            ("faster_source_available", "switch"),
        ),
        (
            [BANNER, "DMI: Xen HVM domU, BIOS 4.11.amazon 08/24/2006", *ON_XEN, registered("tsc")],
            ("faster_source_available", "switch"),
        ),
        ([OLD_VERSION, "Hypervisor detected: Xen HVM", *ON_XEN], ("no_fast_source", "measure")),
        ([*ON_KVM, registered("tsc")], ("no_fast_source", "measure")),
        ([f"/{CURRENT}:hpet", f"/{AVAILABLE}:hpet acpi_pm"], ("no_fast_source", "measure")),
        ([*ON_KVM, GUESS], ("paravirt_clock_slow", "platform")),
        ([BANNER, DETECTED, "Switched to clocksource sgi_rtc"], ("no_fast_source", "measure")),
    ],
)
def test_no_absence_is_claimed_from_a_missing_list(lines, advice, explain):
    record = explain(*lines)
    assert (record["verdict"], record["advice"]["code"], record["advice"]["action"]) == ("slow", *advice)
    assert (record["advice"]["command"] == COLLECTION_LINE) == (advice[1] == "measure")


@pytest.mark.parametrize(
    ("lines", "architecture"),
    [
        (["[ 0.0] Booting Linux on physical CPU 0x0000000000 [0x413fd0c1]", BANNER], "aarch64"),
        (["[ 0.0] Booting Linux on physical CPU 0x0", BANNER], None),
        ([BANNER.replace("6.1.0", "6.1.0-18-arm64")], "aarch64"),
        ([BANNER.replace("6.1.0", "5.14.0-503.el9.ppc64le")], "ppc64le"),
    ],
)
def test_a_log_names_its_architecture(lines, architecture, explain):
    assert explain(*lines, "[ 1.0] eth0: link up")["platform"]["architecture"] == architecture


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("", "paste is empty"),
        ("dmesg: read kernel buffer failed: Operation not permitted", "read the log again as root"),
        ("$ journalctl -k\nNo journal files were opened due to insufficient permissions.", "again as root"),
        ("eggs\nmilk", "holds no line of a kernel log"),
        ("[ 9.0] eth0: link up", "does not reach back"),
    ],
)
def test_too_little_gets_its_own_answer_and_the_shell_line(text, answer, explain):
    record = explain(text)
    assert answer in message_of(record, "unproven")
    assert record["advice"]["command"] == COLLECTION_LINE


def test_the_shell_line_is_not_taken_for_a_filter(explain):
    record = explain(f"root@db1:~# {COLLECTION_LINE}", f"/{AVAILABLE}:tsc hpet", f"/{CURRENT}:tsc", *HEALTHY)
    assert (record["verdict"], codes(record)) == ("fast", [])


def test_the_docs_show_the_real_shell_line():
    assert f"\n{COLLECTION_LINE}\n" in (REPOSITORY / "docs/reference/logs.md").read_text()


def test_a_running_host_gets_no_shell_line():
    assert facts("hpet", "hpet", complete=False, live="syscall")["advice"]["command"] is None


@pytest.mark.parametrize("hole", [5, 4096])
def test_a_log_that_starts_with_a_hole_is_read(hole, explain):
    assert explain("\0" * hole + HEALTHY[0], *HEALTHY[1:], *EVENT)["advice"]["code"] == "tsc_demoted"


def test_a_platforms_own_clocksource_is_called_usual_and_stays_unknown(explain):
    record = explain(f"/{CURRENT}:kvm-clock", BANNER, f"[ 9.1] {WATCHDOG}")
    advice = record["advice"]
    assert (record["verdict"], advice["code"], advice["command"]) == ("unknown", "unproven", None)
    assert "usual clocksource" in record["findings"][0]["message"]
    assert {finding["severity"] for finding in record["findings"]} == {"info"}


@pytest.mark.parametrize(
    ("dmi", "words", "absent"),
    [("Dell Inc. PowerEdge R650", "firmware", "guest"), ("QEMU Standard PC", "guest", "firmware")],
)
def test_the_advice_is_for_the_kind_of_machine_that_the_log_shows(explain, dmi, words, absent):
    lines = [f"DMI: {dmi}, BIOS 1.8.2 09/14/2022", "Booting paravirtualized kernel on bare hardware"]
    summary = explain(BANNER, *lines, "Measured 5120 cycles TSC warp between CPUs")["advice"]["summary"]
    assert (words in summary, absent in summary) == (True, False)


@pytest.mark.parametrize(("order", "jumps"), [(1, True), (-1, False)])
def test_a_journal_with_the_newest_line_first_shows_no_step_back(explain, order, jumps):
    step_s = -4 * order
    lines = [
        f"Jan 20 14:0{minute}:{second} db1 {text}"
        for minute in range(5)
        for second, text in ((30, "cron[7]: ran"), (30 + step_s, "systemd[1]: Time has been changed"))
    ]
    assert ("time_jumped_backwards" in codes(explain(*lines[::order]))) == jumps
