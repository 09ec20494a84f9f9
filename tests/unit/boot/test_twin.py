"""Seeded histories in which other people's tools work on an edited host, and on a twin that we never touch.

The two differ by our words alone, and after an undo not at all.
"""

import itertools
import random

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments

from tests.support.boot import DEFAULTS, TSC, live
from tests.support.boot_tools import TREES, let_time_pass
from tests.support.grub_oracle import snapshot

SEEDS = range(8)
STEPS = 12
REMOVE = ["notsc"]
KEYS = ("clocksource", "tsc", "notsc")
RIVALS = ["", "", "clocksource=xen", "clocksource=hpet", "tsc=reliable"]


def is_about_time(word):
    return word.partition("=")[0] in KEYS


def other_words(lines):
    return {name: [word for word in words if not is_about_time(word)] for name, words in lines.items()}


def time_words(lines):
    return {name: sorted(filter(is_about_time, words)) for name, words in lines.items()}


def lines_of(tree):
    return tree.entries() | tree.future_lines()


class History:
    def __init__(self, kind, seed, directory, rival=None):
        self.rng = random.Random(f"{kind} {seed}")
        self.steps = []
        self.fresh_words = (f"w{number}=1" for number in itertools.count())
        self.layout = self.rng.choice(["always", "normally", "normally alone", "both"])
        self.rival = rival or self.rng.choice([*RIVALS, "notsc clocksource=xen"])
        self.first_template = self.template = self.new_template()
        self.host, self.twin = (TREES[kind](directory / name, self.template) for name in ("host", "twin"))
        self.is_edited = False

    def told(self):
        return "; ".join(" ".join(map(str, step)) for step in [self.first_template, *self.steps])

    def new_template(self):
        words = f"rd.lvm.lv=vg/root {self.rival} {next(self.fresh_words)}".replace("  ", " ")
        layouts = {"always": (words, None), "normally": ("", words), "normally alone": (None, words)}
        return layouts.get(self.layout, (words, "quiet"))

    def step(self, name, *arguments):
        self.steps.append((name, *arguments))
        for tree in (self.host, self.twin):
            let_time_pass(tree.root)
        if name in ("edit", "undo"):
            getattr(self, name)()
        else:
            for tree in (self.host, self.twin):
                getattr(tree, name)(*arguments)
        self.compare()

    def random_step(self):
        tools = ["upgrade_kernel", "generate", "reboot", "purge_drop_ins", "set_argument_of_default", "set_argument"]
        tools = [name for name in [*tools, "remove_argument"] if hasattr(self.host, name)]
        name = self.rng.choice([*tools, "edit", "edit", "undo", "apply_template", "new_template"])
        if name == "new_template":
            self.template = self.new_template()
        if name.endswith("template"):
            self.step("apply_template", self.template)
        elif name == "remove_argument":
            self.step(name, self.rng.choice(["quiet", "w0"]))
        elif name.startswith("set_argument"):
            self.step(name, next(self.fresh_words))
        else:
            self.step(name)

    def edit(self):
        result = edit_arguments(live(self.host.root), TSC, REMOVE)
        self.is_edited = True
        assert (result.after, result.notes) == (self.host.boots(), []), self.told()
        ordinary = {name: words for name, words in lines_of(self.host).items() if "recovery" not in name}
        assert time_words(ordinary) == dict.fromkeys(ordinary, TSC), self.told()
        assert not edit_arguments(live(self.host.root), TSC, REMOVE).changed, self.told()

    def undo(self):
        result = revert_arguments(live(self.host.root))
        self.is_edited = False
        assert (result.after, result.notes) == (self.twin.boots(), []), self.told()
        ours, theirs = (snapshot(tree.root) for tree in (self.host, self.twin))
        assert ours.keys() == theirs.keys(), self.told()
        for name in ours.keys() - {"proc/cmdline"}:  # also where they no longer count
            assert [ours[name][1].count(word.encode()) for word in TSC] == [
                theirs[name][1].count(word.encode()) for word in TSC
            ], f"{name}: {self.told()}"

    def compare(self):
        ours, theirs = lines_of(self.host), lines_of(self.twin)
        assert other_words(ours) == other_words(theirs), self.told()
        if self.is_edited:
            assert all(set(words) <= {*theirs[name], *TSC} for name, words in ours.items()), self.told()
        else:
            assert ours == theirs, self.told()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", TREES)
def test_an_edited_host_differs_from_its_twin_by_our_words_alone(kind, seed, tmp_path):
    history = History(kind, seed, tmp_path)
    history.step("edit")
    for __ in range(STEPS):
        history.random_step()
    history.step("undo")
    history.step("upgrade_kernel")
    history.step("generate")


@pytest.mark.parametrize("kind", TREES)
@pytest.mark.parametrize("rival", ["", "clocksource=hpet"])
@pytest.mark.parametrize("steps", [["edit", "generate"], ["generate", "edit", "upgrade_kernel"], ["generate"], []])
def test_what_a_new_template_says_about_time_holds_after_the_undo(kind, rival, steps, tmp_path):
    history = History(kind, 0, tmp_path, rival="notsc clocksource=xen")
    history.step("edit")
    history.rival = rival
    history.step("apply_template", history.new_template())
    for name in [*steps, "undo"]:
        history.step(name)


@pytest.mark.parametrize("kind", ["el8", "el9"])
def test_grubby_that_overwrites_our_block_in_the_defaults(kind, tmp_path):
    """Where a command prints the word that must go, a filter follows it."""
    history = History(kind, 0, tmp_path)
    history.step("apply_template", ("rd.lvm.lv=vg/root $(echo clocksource=xen)", None))
    history.step("generate")
    history.step("edit")
    assert "timekeeping_drop" in (history.host.root / DEFAULTS).read_text()
    history.step("set_argument", "audit=1")
    history.step("undo")
