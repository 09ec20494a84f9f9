"""What is said of tsc=reliable depends on who set it."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import Guard, Persisted
from ansible_collections.timekeeping.linux.plugins.module_utils._host.sources import AVAILABLE, CURRENT

from tests.support.hosts import ADJUSTABLE, facts, info, message_of, write_files

OURS = Persisted("tsc", "grub", ["clocksource=tsc", "tsc=reliable"], [], False)


@pytest.mark.parametrize(
    ("traits", "severity", "words", "removes"),
    [
        ({"sockets": 1}, "info", "it can stay", False),
        ({"sockets": 2}, "warning", "between sockets", True),
        ({"sockets": 2, "persisted": OURS, "guard": Guard()}, "info", "The guard tests", False),
        ({"sockets": 2, "persisted": OURS}, "warning", "on request", False),
        ({"sockets": 2, "reliable_by": "eks"}, "warning", "EKS", False),
    ],
)
def test_nobody_is_told_to_remove_what_they_asked_for(traits, severity, words, removes):
    (finding,) = facts("tsc", "tsc", flags=ADJUSTABLE, args="tsc=reliable", live="vdso", **traits)["findings"]
    assert (finding["code"], finding["severity"]) == ("boot_repair_disabled", severity)
    assert (words in finding["message"], "Remove" in finding["message"]) == (True, removes)


def test_a_tuned_profile_that_sets_it_is_named(tmp_path):
    files = {
        CURRENT: "tsc",
        AVAILABLE: "tsc hpet",
        "proc/cmdline": "ro tsc=reliable",
        "proc/cpuinfo": f"processor : 0\nflags : lm {ADJUSTABLE}\n",
        "etc/tuned/active_profile": "realtime",
        "usr/lib/tuned/realtime/tuned.conf": "[bootloader]\ncmdline_realtime=+nosoftlockup tsc=reliable\n",
    }
    assert "TuneD" in message_of(info(write_files(tmp_path, files)), "boot_repair_disabled")


@pytest.mark.parametrize(("kernel", "watchdog"), [("7.0.9", False), ("7.1.0", True)])
def test_tsc_watchdog_outranks_it_from_7_1(kernel, watchdog):
    record = facts("tsc", "tsc", flags=ADJUSTABLE, args="tsc=reliable tsc=watchdog", kernel=kernel)
    assert record["tsc"]["watchdog"] is watchdog
