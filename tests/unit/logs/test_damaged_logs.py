"""A log that is cut, filtered or reordered may lose its answer, and never gets another. A prefix changes nothing."""

import itertools
import random
import re

import pytest

from tests.support.hosts import CASES, load_case

ROUNDS = 8  # of each damage to each log
UPTIME = re.compile(r"\[ *\d+\.\d+\]")
SEARCHES = ("tsc", "hpet", "kvm", "xen", "clocksource", "unstable", "switched", "tsc|hpet", "mhz|switched", "linux|tsc")
PREFIXES = (
    "> ",
    "    ",
    "db1: ",
    "web_1  | ",
    "/var/log/dmesg:",
    "{number}:",
    "192.0.2.11: kern: {level}: ",
    "<6>1 2024-05-10T10:09:10.412Z db1 kernel - - - ",
    "[pod/debug-x7/shell] ",
    "May 10 10:09:10 db1.example.org kernel: ",
    "app=node lvl={level} msg ",
)
# The cases have no healthy boot that passes through a slow source, and no switch by hand.
STAYS_ON_TSC = """\
[    0.000000] Linux version 4.9.0-19-amd64 (builder@build.example) (gcc) #1 SMP
[    0.000000] Command line: ro
[    0.010000] tsc: Detected 2395.410 MHz processor
[    0.020000] clocksource: hpet: mask: 0xffffffff max_cycles: 0xffffffff, max_idle_ns: 133484882848 ns
[    0.400000] clocksource: Switched to clocksource hpet
[    1.800000] tsc: Refined TSC clocksource calibration: 2395.500 MHz
[    1.810000] clocksource: tsc: mask: 0xffffffffffffffff max_cycles: 0x22879, max_idle_ns: 440795 ns
[    2.900000] clocksource: Switched to clocksource tsc
"""
LEAVES_TSC = f"{STAYS_ON_TSC}[  700.000000] clocksource: Switched to clocksource acpi_pm\n"


def logs():
    yield pytest.param(STAYS_ON_TSC, id="stays-on-tsc")
    yield pytest.param(LEAVES_TSC, id="leaves-tsc")
    for path in CASES:
        if path.stem in ("syslog-of-two-hosts", "still-on-a-demoted-tsc"):  # their logs have no answer to lose
            continue
        for name, text in load_case(path)["files"].items():
            if re.search("dmesg|journal|kern.log|syslog", name) and "Switched to" in text and text[0] != "{":
                yield pytest.param(text, id=f"{path.stem}-{name.rpartition('/')[2]}")


def cut(lines, generator):
    start, end = sorted(generator.choices(range(len(lines) + 1), k=2))
    return generator.choice(
        [
            lines[end:],
            [*lines[:start], generator.choice(["...", "[...]", "<snip>", "\u2026"]), *lines[end:]],
            [f"ops@db1:~$ dmesg | head -n {end}", *lines[:end]],
        ]
    )


def filtered(lines, generator):
    search = generator.choice(SEARCHES)
    kept = [line for line in lines if re.search(search, line, re.IGNORECASE)]
    # Without the command, only the lack of the boot's first line shows a filter.
    shown = generator.random() < 0.5 or any("Linux version" in line for line in kept)
    return [f"$ sudo dmesg | grep -iE '{search}'"] * shown + kept


def reordered(lines, generator):
    """Only the lines' times can show it, so lines with one time stay together."""
    times = [re.match(r".*?(?:\d\d:\d\d:\d\d|\.\d+\])|", line).group() for line in lines]
    places = [index for index in range(1, len(lines)) if times[index] not in ("", *times[:index])]
    cuts = [0, *sorted(generator.sample(places, min(len(places), generator.randint(1, 3)))), len(lines)]
    blocks = [lines[start:end] for start, end in itertools.pairwise(cuts)]
    generator.shuffle(blocks)
    return [line for block in blocks for line in block]


def prefixed(lines, generator):
    prefix = generator.choice(PREFIXES)
    levels = ("info", "warning", "notice")
    return [prefix.format(number=index, level=generator.choice(levels)) + line for index, line in enumerate(lines)]


def essence(record):
    return {
        "current": record["current"],
        "verdict": record["verdict"],
        "time": record["correctness"]["verdict"],
        "action": record["advice"]["action"],
        "code": record["advice"]["code"],
        "complete": record["kernel_log"]["complete"],
    }


@pytest.mark.parametrize("text", logs())
def test_damage_never_gives_a_confident_wrong_answer(text, explain):
    generator = random.Random(text)
    lines = text.splitlines()
    truth = essence(explain(*lines))
    assert truth["current"]
    for damages in [[cut], [filtered], [reordered], [reordered, filtered]] * ROUNDS:
        damaged = lines
        for damage in damages:
            damaged = damage(damaged, generator)
        answer, shown = essence(explain(*damaged)), "\n".join(damaged)
        assert answer["current"] in (truth["current"], None), shown
        assert answer["verdict"] in (truth["verdict"], "unknown"), shown
        assert answer["time"] in (truth["time"], "unknown"), shown
        # Nothing shows that a cut took a time daemon's report away.
        assert answer["action"] != "none" or truth["action"] in ("none", "synchronize"), shown


@pytest.mark.parametrize("text", [log for log in logs() if UPTIME.match(log.values[0])])
def test_a_prefix_that_all_lines_share_changes_nothing(text, explain):
    generator = random.Random(text)
    lines = text.splitlines()
    truth = essence(explain(*lines))
    for __ in range(ROUNDS):
        changed = prefixed(lines, generator)
        assert essence(explain(*changed)) == truth, "\n".join(changed)
