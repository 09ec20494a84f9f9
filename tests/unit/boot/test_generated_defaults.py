"""Seeded random defaults files, with the oracle's real shell as the judge."""

import random

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments

from tests.support import grub_oracle
from tests.support.boot import DEFAULTS, RELEASES, TSC, image

VARIABLES = grub_oracle.CMDLINE_VARIABLES
WORDS = [
    *["quiet", "splash", "console=tty0", "console=ttyS0,115200", "hugepagesz=1G", "hugepages=4", "tsc=nowatchdog"],
    *["clocksource=hpet", "clocksource=xen", "clocksource=tsc", "tsc=reliable", "clocksource.verify_n_cpus=2"],
    *['acpi_osi="Windows 2017"', 'dyndbg="x clocksource=no y"', r"memmap=2G\$0x1800", r"ds=nocloud\;s=/x", "$tuned"],
]
NOISE = [
    "",
    '# don\'t set GRUB_CMDLINE_LINUX="clocksource=hpet" here',
    '#GRUB_CMDLINE_LINUX="clocksource=tsc tsc=reliable"',
    "GRUB_TIMEOUT=5",
    "GRUB_DISTRIBUTOR=`echo 'Some Linux' 2>/dev/null || echo Debian`",
    'GRUB_CMDLINE_XEN_DEFAULT="clocksource=hpet quiet"',
    'if false; then GRUB_CMDLINE_LINUX="clocksource=xen"; fi',
]


def double_quoted(text):
    return "".join("\\" + character if character in '\\"$`' else character for character in text)


def assignment(rng, family):
    name = rng.choice(VARIABLES)
    words = rng.sample(WORDS, rng.randrange(5))
    if rng.random() < 0.1:
        words.insert(rng.randrange(len(words) + 1), "--")
    text = " ".join(words)
    inner = double_quoted(text)
    continued = " \\\n  ".join(map(double_quoted, words))
    helper = f"EXTRA{rng.randrange(100)}"
    forms = [
        f'{name}="{inner}"',
        f"{name}='{text}'",
        f'export {name}="{inner}"  # it\'s "needed"',
        f'{name}="${name} {inner}"',
        f'{name}="{inner} ${{{name}}}"',
        f'{name}="${{{name}:+${name} }}{inner}"',
        f'{name}="{continued}"',
        f"{name}=\"${name}\"' {text}'",
        f"{helper}='{text}'\n{name}=\"nosmt ${helper}\"",
        f"{name}=$(printf %s '{text}')",
        f'if true; then\n\t{name}="{inner}"\nfi',
        f'{helper}=hpet; {name}="clocksource=${helper} {inner}"',
        f"{name}={rng.choice(['', 'quiet', 'clocksource=hpet'])}",
        f'{VARIABLES[1]}="${VARIABLES[0]} {inner}"',
    ]
    return rng.choice(forms if family == "debian" else [*forms, f'{name}+=" {inner}"'])


def script(rng, family):
    lines = [assignment(rng, family) if rng.random() < 0.7 else rng.choice(NOISE) for __ in range(rng.randrange(1, 6))]
    return "\n".join(lines) + rng.choice(["\n", "\n", ""])


def generated_case(rng):
    family = rng.choice(list(RELEASES))
    files = {"etc/os-release": RELEASES[family], DEFAULTS: script(rng, family)}
    for name in rng.sample(["50-cloud", "99-local", "provider", "zzz"], rng.randrange(3)):
        files[f"etc/default/grub.d/{name}.cfg"] = script(rng, family)
    return grub_oracle.Case("generated", files, rng.choice([TSC, TSC[:1]]), "ok")


@pytest.mark.parametrize("seed", range(60))
def test_edit_holds_repeats_and_reverts(seed, tmp_path):
    case = generated_case(random.Random(seed))
    grub_oracle.unpack(case, tmp_path)
    original = grub_oracle.observe(tmp_path)

    edit_arguments(image(tmp_path), case.args, [])
    assert grub_oracle.judge(case, tmp_path) == []
    edited = grub_oracle.snapshot(tmp_path)
    assert not edit_arguments(image(tmp_path), case.args, []).changed
    assert grub_oracle.snapshot(tmp_path) == edited

    revert_arguments(image(tmp_path))
    assert grub_oracle.observe(tmp_path) == original
    assert grub_oracle.snapshot(tmp_path).keys() == case.files.keys()


EDITS = [
    (TSC, ["tsc=nowatchdog"]),
    (["clocksource=kvm-clock"], ["tsc"]),
    (["mitigations=off"], ["quiet"]),
    ([], ["clocksource", "console=tty0"]),
    (["console=ttyS1"], ["console", "acpi_osi", "memmap"]),
    (["quiet"], ["mitigations"]),
]


@pytest.mark.parametrize("seed", range(1000, 1020))
def test_runs_are_taken_back_one_by_one(seed, tmp_path):
    rng = random.Random(seed)
    grub_oracle.unpack(generated_case(rng), tmp_path)
    earlier = []
    for add, remove in rng.sample(EDITS, 3):
        before = grub_oracle.observe(tmp_path)
        if edit_arguments(image(tmp_path), add, remove).changed:
            earlier.append(before)
        kernel, __ = grub_oracle.split_init(grub_oracle.observe(tmp_path).lines["generated"])
        assert set(add) <= set(kernel)
        assert [word for word in kernel if word not in add and {word, word.partition("=")[0]} & set(remove)] == []
    for before in reversed(earlier):
        assert revert_arguments(image(tmp_path), last=True).changed
        assert grub_oracle.observe(tmp_path) == before
    assert not revert_arguments(image(tmp_path)).changed
