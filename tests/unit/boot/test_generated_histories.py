"""Seeded random runs on each kind of bootloader, taken back in a random order."""

import random

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments

from tests.support.boot import TSC, Host, live, write
from tests.support.grub_oracle import snapshot

LINE = "quiet clocksource=xen tsc=unstable notsc a=1"
EDITS = [
    (TSC, ["notsc", "tsc=unstable"]),
    (["clocksource=tsc"], []),
    (["clocksource=hpet"], ["tsc"]),
    ([], ["tsc=reliable"]),
    ([], ["clocksource"]),
    (["notsc", "nosmt"], ["quiet"]),
    (["quiet", "a=2"], ["nosmt"]),
]


def make(kind, directory):
    if kind != "systemd-boot":
        return Host(directory, kind, f'GRUB_CMDLINE_LINUX_DEFAULT="{LINE}"\n').root
    entry = {"boot/loader/entries/a.conf": f"linux /k\noptions root=/x {LINE}\n"}
    return write(directory, {"boot/loader/loader.conf": "", **entry})


@pytest.mark.parametrize("seed", [0, 1, 10, 28, 30, 56, 111])
@pytest.mark.parametrize("kind", ["debian", "redhat", "suse", "systemd-boot"])
def test_every_order_of_undo_ends_at_the_original_words(kind, seed, tmp_path):
    rng = random.Random(f"{kind} {seed}")
    root = make(kind, tmp_path)
    names, original = snapshot(root).keys(), edit_arguments(live(root), [], []).before
    run_ids = [str(number) for number in range(4)]
    for run_id in run_ids:
        edit_arguments(live(root), *rng.choice(EDITS), run_id)
    for run_id in rng.sample(run_ids, 2):
        revert_arguments(live(root), rng.choice([None, None, ["clocksource", "tsc"]]), run_id=run_id)
    assert sorted(revert_arguments(live(root)).after) == sorted(original)
    assert snapshot(root).keys() == names
