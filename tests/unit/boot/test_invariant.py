"""Seeded random hosts: what boots changes by the words that were asked for, and an undo gives the same bytes back.

The menus and entries have drifted from the defaults, so a generator would change far more.
"""

import random
import re

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments

from tests.support.boot import DEFAULTS, RELEASES, TSC, image, live, write
from tests.support.grub_oracle import competes, grub_words, observe, snapshot, split_init

KINDS = ["debian", "suse", "redhat", "grub-bls", "systemd-boot"]
ROOTS = ("root=/dev/vda1", "root=ZFS=tank/ROOT/a", "root=PARTUUID=1-01")
WORDS = """quiet fips=1 a=1 a=2 notsc nosmt clocksource=xen clocksource=tsc tsc=unstable tsc=reliable console=tty0
    console=ttyS0,9600 xclocksource=hpet""".split()  # noqa: SIM905
QUOTED = ['acpi_osi="Windows 2017"', 'b="c notsc"', "$unset"]
EDITS = [
    (TSC, ["notsc", "tsc=unstable"]),
    (["clocksource=hpet"], ["tsc"]),
    ([], ["clocksource", "quiet"]),
    (["nosmt", "a=3"], []),
    (["console=hvc0", "notsc"], ["console=tty0"]),
]
# Only the lines that load this system's kernel name /own-.
KERNEL_LINE = re.compile(r"(?m)^(\s*(?:linux\w*|module2) /own-\d|options)([^\r\n]*)")
FOREIGN = """\
### BEGIN /etc/grub.d/30_os-prober ###
menuentry 'Other' {{ linux /other root=/dev/vdb1 {0}; }}
### BEGIN /etc/grub.d/40_custom ###
menuentry 'Mine' {{
  linux /mine root=/dev/vda1 {0}
}}
"""


def some_words(rng, pool=WORDS):
    return " ".join(rng.choices(pool, k=rng.randint(0, 4)))


def arguments(rng, usual, roots=ROOTS):
    words = [rng.choice(roots), "ro", usual if rng.random() < 0.5 else some_words(rng, WORDS + QUOTED)]
    return rng.choice([" ", "  ", "\t"]).join(words) + rng.choice(["", "", " ", " -- notsc"])


def menu(rng, always, normally):
    text = "### BEGIN /etc/grub.d/10_linux ###\n"
    for number in range(rng.randint(1, 3)):
        load = rng.choice(["linux", "linux16", "linuxefi", "multiboot2 /xen.gz notsc\n\tmodule2"])
        for usual in [f"{always} {normally}", f"single {always}"][: rng.randint(1, 2)]:
            text += f"menuentry 'notsc' {{\n\t{load} /own-{number} {arguments(rng, usual)}\n\tinitrd /notsc\n}}\n"
    return (text + FOREIGN.format(some_words(rng))).replace("\n", rng.choice(["\n", "\n", "\r\n"]))


def make(kind, rng, root):
    """Returns the files that boot. The default entry is the first one in the first of them."""
    always, normally = some_words(rng), some_words(rng)
    defaults = f"GRUB_CMDLINE_LINUX='{always}'\nGRUB_CMDLINE_LINUX_DEFAULT=\"{normally}\"\n"
    files = {"etc/os-release": RELEASES.get(kind, RELEASES["redhat"]), DEFAULTS: defaults}
    if kind in RELEASES:
        boots = {f"boot/{'grub' if kind == 'debian' else 'grub2'}/grub.cfg": menu(rng, always, normally)}
    else:
        entry = "version {0}\nlinux /k{0}\noptions {1}\n"
        roots = [rng.choice(ROOTS)]  # an entry with another root is another system's
        boots = {f"boot/loader/entries/k-{n}.conf": entry.format(n, arguments(rng, always, roots)) for n in (3, 2, 1)}
        files |= {"etc/kernel/cmdline": f"root=/x {some_words(rng)}\n"} if rng.random() < 0.5 else {}
        files |= {"boot/grub2/grub.cfg": "blscfg\n"} if kind == "grub-bls" else {"boot/loader/loader.conf": ""}
    write(root, files | boots)
    return [root / name for name in boots]


def read(paths):
    """The words of each kernel line, and all the text around them."""
    text = "".join(path.read_bytes().decode() for path in paths)
    return [grub_words(words) for __, words in KERNEL_LINE.findall(text)], KERNEL_LINE.sub(r"\1", text)


def is_unwanted(word, add, remove):
    return word not in add and (competes(word, add) or word in remove or word.partition("=")[0] in remove)


def not_asked_for(words, add, remove):
    kernel, init = split_init(words)
    return [word for word in kernel if word not in add and not is_unwanted(word, add, remove)] + init


def is_met(words, add, remove):
    kernel = split_init(words)[0]
    return set(add) <= set(kernel) and not any(is_unwanted(word, add, remove) for word in kernel)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", KINDS)
def test_only_the_words_that_were_asked_for_change(kind, seed, tmp_path):
    rng = random.Random(f"{kind} {seed}")
    paths, target = make(kind, rng, tmp_path), rng.choice([live, image])(tmp_path)
    earlier = []
    for edit in rng.choices(EDITS, k=2):
        files, (old, surroundings) = snapshot(tmp_path), read(paths)
        if edit_arguments(target, *edit).changed:
            earlier.append(files)
        new, new_surroundings = read(paths)
        assert new_surroundings == surroundings
        assert [not_asked_for(words, *edit) for words in new] == [not_asked_for(words, *edit) for words in old]
        next_kernel = observe(tmp_path).lines["generated" if kind in RELEASES else "next kernel"]
        assert all(is_met(words, *edit) for words in [new[0], next_kernel, *(w for w in new if "single" not in w)])
    while earlier:
        revert_arguments(target, last=True)
        assert snapshot(tmp_path) == earlier.pop()
