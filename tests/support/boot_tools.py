"""Models of what other people's tools do to the boot files of Debian, EL8, EL9 and SUSE.

plugins/module_utils/_boot/README.md says how they were compared with the makers' scripts.
"""

import os
import re

from tests.support.boot import DEFAULTS, RELEASES, write
from tests.support.grub_oracle import GRUBENV, grub_words, read_grubenv, source

ROOT = "root=/dev/mapper/vg-root"
CMDLINE = "etc/kernel/cmdline"
LINUX, DEFAULT = "GRUB_CMDLINE_LINUX", "GRUB_CMDLINE_LINUX_DEFAULT"
_SOURCED = {}


def let_time_pass(root):
    """Makes every file an hour older, so that the next write is the newest however coarse the clock is."""
    for path in root.rglob("*"):
        if path.is_file() and not path.is_symlink():
            earlier = path.stat().st_mtime_ns - 3600 * 10**9
            os.utime(path, ns=(earlier, earlier))


def with_argument(words, new):
    """As grubby sets one: every word with its key goes, and it comes last."""
    return [*without_key(words, new.partition("=")[0]), new]


def without_key(words, key):
    return [word for word in words if word.partition("=")[0] != key]


class Tree:
    """A running host with one kernel. `template` gives the words of the two variables; None leaves one out."""

    family = ""
    generated_words = f"{ROOT} ro"  # what the generator writes before the defaults
    other_settings = ""

    def __init__(self, root, template):
        self.root = write(root, {"etc/os-release": RELEASES[self.family]})
        self.kernels = ["5.14.0-1"]
        self.apply_template(template)
        self.install()
        self.reboot()

    def install(self):
        self.generate()

    def apply_template(self, template):
        lines = [
            f'{name}="{words}"\n' for name, words in zip((LINUX, DEFAULT), template, strict=True) if words is not None
        ]
        write(self.root, {DEFAULTS: "".join(["GRUB_TIMEOUT=5\n", *lines, self.other_settings])})

    def scripts(self):
        return [self.root / DEFAULTS]

    def variables(self):
        """The values of the two variables."""
        identity = tuple(path.read_text() for path in self.scripts())
        if identity not in _SOURCED:
            _SOURCED[identity] = source(self.root, self.scripts(), ["sh"])
        return [_SOURCED[identity].get(name, "") for name in (LINUX, DEFAULT)]

    def generated_line(self):
        return " ".join([self.generated_words, *self.variables()])

    def upgrade_kernel(self):
        """Installs a newer kernel, which becomes the default, and keeps two."""
        number = int(self.kernels[0].rpartition("-")[2]) + 1
        self.kernels = [f"5.14.0-{number}", self.kernels[0]]

    def reboot(self):
        write(self.root, {"proc/cmdline": " ".join([f"BOOT_IMAGE=/vmlinuz-{self.kernels[0]}", *self.boots()])})

    def boots(self):
        return next(iter(self.entries().values()))

    def future_lines(self):
        """What an entry that is written later will get."""
        return {"generated": self.generated_line().split()}


class MenuTree(Tree):
    menu = ""
    recovery_word = ""

    def generate(self):
        entry = "menuentry '{}' --id 'gnulinux-{}-{}-1' {{\n\tlinux\t/vmlinuz-{} {}\n}}\n"
        recovery_line = f"{self.generated_words} {self.recovery_word} {self.variables()[0]}"
        text = 'set default="0"\n### BEGIN /etc/grub.d/10_linux ###\n'
        text += entry.format("Linux", "", "simple", self.kernels[0], self.generated_line())
        text += "submenu 'Advanced' {\n"
        for kernel in self.kernels:
            text += entry.format(kernel, kernel, "advanced", kernel, self.generated_line())
            text += entry.format(f"{kernel} recovery", kernel, "recovery", kernel, recovery_line)
        write(self.root, {self.menu: text + "}\n### END /etc/grub.d/10_linux ###\n"})

    def upgrade_kernel(self):
        super().upgrade_kernel()
        self.generate()

    def entries(self):
        """The default comes first."""
        found = re.findall(r"menuentry '(.*?)' .*\{\n\tlinux\t\S+(.*)", (self.root / self.menu).read_text())
        return {title: grub_words(arguments) for title, arguments in found}


class Debian(MenuTree):
    family = "debian"
    menu = "boot/grub/grub.cfg"
    recovery_word = "single"

    def scripts(self):
        return [*super().scripts(), *sorted(self.root.glob("etc/default/grub.d/*.cfg"))]

    def set_argument(self, word):
        """A person appends a line to the defaults, and runs update-grub."""
        write(self.root, {DEFAULTS: f'{(self.root / DEFAULTS).read_text()}{DEFAULT}="${DEFAULT} {word}"\n'})
        self.generate()

    def purge_drop_ins(self):
        for path in self.scripts()[1:]:
            path.unlink()


class Suse(MenuTree):
    family = "suse"
    generated_words = ROOT
    menu = "boot/grub2/grub.cfg"

    def set_argument(self, word):
        """update-bootloader --add-option WORD --config, for a word with a new key"""
        line = f'{DEFAULT}="{" ".join([*self.variables()[1].split(), word])}"'
        write(self.root, {DEFAULTS: re.sub(f"(?m)^{DEFAULT}=.*", line, (self.root / DEFAULTS).read_text())})
        self.generate()


class EntryTree(Tree):
    family = "redhat"
    other_settings = "GRUB_ENABLE_BLSCFG=true\n"

    def install(self):
        self.set_environment()
        self.add_entry(self.kernels[0], self.first_options())
        self.generate()

    def entry(self, kernel):
        return self.root / f"boot/loader/entries/7e0c0ffee0004b6f8a7e2c9b31d04a11-{kernel}.conf"

    def add_entry(self, kernel, options):
        text = f"title Linux {kernel}\nversion {kernel}\nlinux /vmlinuz-{kernel}\noptions {options}\n"
        write(self.root, {self.entry(kernel): text})
        self.set_environment(saved_entry=self.entry(kernel).stem)

    def options(self, kernel):
        return re.search("(?m)^options (.*)", self.entry(kernel).read_text())[1].split()

    def set_options(self, kernel, words):
        text = self.entry(kernel).read_text()
        self.entry(kernel).write_text(re.sub("(?m)^options.*", f"options {' '.join(words)}", text))

    def environment(self):
        return read_grubenv(self.root / GRUBENV) if (self.root / GRUBENV).exists() else {}

    def set_environment(self, **values):
        lines = "".join(f"{name}={value}\n" for name, value in (self.environment() | values).items())
        write(self.root, {GRUBENV: f"# GRUB Environment Block\n{lines}".encode().ljust(1024, b"#")})

    def expanded(self, kernel):
        return " ".join(self.options(kernel)).replace("$kernelopts", self.environment().get("kernelopts", "")).split()

    def entries(self):
        """The default comes first."""
        return {kernel: self.expanded(kernel) for kernel in self.kernels}

    def generate(self):
        text = f"""load_env
set default="${{saved_entry}}"
### BEGIN /etc/grub.d/10_linux ###
if [ -z "${{kernelopts}}" ]; then
  set kernelopts="{self.generated_line()}"
fi
blscfg
"""
        write(self.root, {"boot/grub2/grub.cfg": text})

    def upgrade_kernel(self):
        for kernel in self.kernels[1:]:
            self.entry(kernel).unlink()
        super().upgrade_kernel()
        self.add_entry(self.kernels[0], self.next_options())

    def set_argument(self, word):
        """grubby --update-kernel=ALL --args=WORD"""
        self.grubby(lambda words: with_argument(words, word))

    def remove_argument(self, key):
        """grubby --update-kernel=ALL --remove-args=KEY"""
        self.grubby(lambda words: without_key(words, key))

    def set_argument_of_default(self, word):
        """grubby --update-kernel=DEFAULT --args=WORD"""
        self.set_options(self.kernels[0], with_argument(self.expanded(self.kernels[0]), word))

    def grubby(self, change):
        always = self.variables()[0].split()
        if always:
            line = f'{LINUX}="{" ".join(change(always))}"'
            write(self.root, {DEFAULTS: re.sub(f"(?m)^{LINUX}.*", line, (self.root / DEFAULTS).read_text())})
        if "kernelopts" in self.environment():
            self.set_environment(kernelopts=" ".join(change(self.environment()["kernelopts"].split())))
        before = self.expanded(self.kernels[-1])
        for kernel in self.kernels:
            if "$kernelopts" not in self.options(kernel):
                self.set_options(kernel, change(self.options(kernel)))
        cmdline = self.root / CMDLINE
        write(
            self.root, {CMDLINE: " ".join(change(cmdline.read_text().split() if cmdline.exists() else before)) + "\n"}
        )


class El8(EntryTree):
    def install(self):
        write(self.root, {"usr/lib/kernel/install.d/20-grub.install": 'echo "options \\$kernelopts"\n'})
        super().install()

    def first_options(self):
        return "$kernelopts"

    def next_options(self):
        return "$kernelopts"

    def generate(self):
        super().generate()
        self.set_environment(kernelopts=self.generated_line())

    def set_options(self, kernel, words):
        """Its grubby goes back to the variable where that has the same words."""
        is_same = "$kernelopts" not in self.options(kernel) and words == self.environment()["kernelopts"].split()
        super().set_options(kernel, ["$kernelopts"] if is_same else words)

    def future_lines(self):
        return super().future_lines() | {"next kernel": self.environment()["kernelopts"].split()}


class El9(EntryTree):
    def first_options(self):
        return self.generated_line()

    def next_options(self):
        return " ".join((self.root / CMDLINE).read_text().split())

    def generate(self):
        """grub2-mkconfig --update-bls-cmdline"""
        super().generate()
        cmdline = self.root / CMDLINE
        if not cmdline.exists() or cmdline.stat().st_mtime_ns < (self.root / DEFAULTS).stat().st_mtime_ns:
            write(self.root, {CMDLINE: f"{self.generated_line()}\n"})
        for kernel in self.kernels:
            self.set_options(kernel, self.generated_line().split())

    def future_lines(self):
        return super().future_lines() | {"next kernel": self.next_options().split()}


TREES = {"debian": Debian, "el8": El8, "el9": El9, "suse": Suse}
