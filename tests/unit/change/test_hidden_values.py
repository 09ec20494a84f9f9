"""Only words that bear on time leave the host, whatever shape a secret has and wherever it stands."""

import json
import random
import re

import pytest
import yaml
from ansible_collections.timekeeping.linux.plugins.module_utils._boot import editor
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.quoting import with_quote
from ansible_collections.timekeeping.linux.plugins.module_utils._change.approval import Approval
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import Refusal
from ansible_collections.timekeeping.linux.plugins.module_utils._host.cmdline import split_words
from ansible_collections.timekeeping.linux.plugins.module_utils._host.hiding import shown_arguments, shown_line
from ansible_collections.timekeeping.linux.plugins.module_utils._logs.log_lines import EVENTS, meaning_of

from tests.support.boot import DEFAULTS, RECORD, replace
from tests.support.boot_tools import TREES
from tests.support.hosts import CASES, WARP, WATCHDOG, info, write_files
from tests.support.simulator.engine import outcome, run_role, run_tool
from tests.support.simulator.host import ENTRY
from tests.support.simulator.modules import run_module

FIX = {"runtime": True, "persist": True}
# Each # is a secret.
SHAPES = [
    *("rd.iscsi.password=#", "netroot=iscsi:me:#@10.0.0.1::::iqn", "kargs=#", "slot[0]=#", "#", "#=1", "#.tsc=1"),
    *("--password=#", "--token #", "-p#", "timekeeping_add=#", "clocksource_key=#", "GRUB_CMDLINE_LINUX=#"),
    *("clock.key=#", "clocksource.key=#", "tsc_key=#", "pw=a,tsc=#", "ds=nocloud-net,s=https://me:#@example.invalid/"),
]
QUOTED_SHAPES = ['pw="# #"', '"pw=# #"', "pw='#'", 'pw="a tsc=# b"', '"tsc=nowatchdog pw=#"', "-- --password=# tsc=#"]
BROKEN_SHAPES = ['pw="#', "pw='#", 'tsc="nowatchdog #', "clock=pit;#", "pw=#\\", "$(#)", "`#`", "a;#", "a|#"]
LOG_LINES = [
    WATCHDOG,
    WARP,
    "clocksource: timekeeping watchdog on CPU1: Marking clocksource 'tsc' as unstable because the skew is too large:",
    "clocksource:   'hpet' wd_nsec: 499871310 wd_now: 8d1c2f0 wd_last: 8648b11 mask: ffffffff",
    "tsc: Marking TSC unstable due to",
    "TSC ADJUST compensate: CPU1 observed 18230044120 warp. Adjust: 18230044120",
    "PM: suspend exit",
    "watchdog: BUG: soft lockup - CPU#1 stuck for 22s!",
    "chronyd[9]: System clock wrong by 75.250000 seconds",
    "systemd-journald[7]: Time jumped backwards, rotating.",
    "Kernel command line:",
    "Unknown kernel command line parameters",
]


class Secrets:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self._made = []

    def one(self):
        alphabet = self.rng.choice(["0123456789", "0123456789abcdef", "ghjkmnpqrsvwxyz", "ABCxyz019_", "pässwörtß"])
        self._made.append("".join(self.rng.choices(alphabet, k=12)))
        return self._made[-1]

    def text(self, shapes, count=4):
        return re.sub("#", lambda __: self.one(), " ".join(self.rng.sample(shapes, count)))

    def log(self):
        """A console has run parts of a command line into each line."""
        joined = ["{0} {1}", "{1} {0}", "{0} {1} {0}"]
        shapes = SHAPES + QUOTED_SHAPES + BROKEN_SHAPES
        return [self.rng.choice(joined).format(line, self.text(shapes, 2)) for line in self.rng.sample(LOG_LINES, 6)]

    def found_in(self, outputs):
        text = json.dumps(outputs, ensure_ascii=False, default=str)
        text += json.dumps(outputs, default=str)
        return [secret for secret in self._made if secret in text or json.dumps(secret)[1:-1] in text]


def every_output(host):
    """What the facts, the role and the tool give, through a plan, a fix and an undo."""
    outputs = [host.facts()]

    def call(*arguments):
        outputs.append(run_module(host, *arguments))
        return outputs[-1]

    settings = {"name": "tsc", "persist": True, "persist_method": "bootloader", "trust_demoted_tsc": True}
    results = [run_role(host, call, check_mode=True, **settings), run_role(host, call, **settings)]
    outputs += [host.facts(), run_tool(host, "undo"), run_tool(host, "fix", "--persist", "--json")]
    results.append(run_role(host, call, state="absent"))
    return [*outputs, *results], results


def with_boot_files(host, kind, arguments, secrets):
    """Gives a simulated host the boot files of that distribution, with secrets in their other text too."""
    for name in ("boot/loader/loader.conf", "etc/kernel/cmdline", ENTRY):
        (host.directory / name).unlink()
    tree = TREES[kind](host.directory, (arguments, "quiet"))
    others = f"# {secrets.one()}\nTOKEN={secrets.one()}\nGRUB_PASSWORD='{secrets.one()}'\n"
    write_files(host.directory, {DEFAULTS: others + (host.directory / DEFAULTS).read_text()})
    for path in host.directory.glob("boot/**/*.c[fo][gn]*"):
        text = re.sub("(title |menuentry ')", lambda found: f"{found[1]}{secrets.one()} ", path.read_text())
        path.write_text(f"{text}# {secrets.one()}\n")
    return tree


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ["systemd-boot", *TREES])
def test_no_secret_leaves_a_host_that_is_fixed(new_host, kind, seed):
    secrets = Secrets(f"{kind} {seed}")
    arguments = secrets.text(SHAPES)
    host = new_host(current="hpet", args=f"{arguments} {secrets.text(QUOTED_SHAPES, 2)}")
    if kind in TREES:
        with_boot_files(host, kind, arguments, secrets)
    outputs, results = every_output(host)
    assert [result["outcome"] for result in results] == ["changed"] * 3
    assert "other arguments hidden" in json.dumps(results[0]["diff"])
    assert secrets.found_in(outputs) == []
    whole = editor.edit_arguments(editor.Target(host.root, live=True, check_mode=True), ["clocksource=tsc"], [])
    assert secrets.found_in(whole.after)


@pytest.mark.parametrize("shape", BROKEN_SHAPES + QUOTED_SHAPES)
@pytest.mark.parametrize("kind", ["debian", "el8", "el9"])
def test_no_secret_leaves_a_host_whose_boot_files_are_odd_or_broken(new_host, kind, shape):
    secrets = Secrets(f"{kind} {shape}")
    host = new_host(current="hpet")
    with_boot_files(host, kind, "marker", secrets)
    paths = [path for top in ("boot", "etc", "proc") for path in sorted((host.directory / top).rglob("*"))]
    paths = [path for path in paths if path.is_file() and "marker" in path.read_text()]
    for path in secrets.rng.sample(paths, 2):
        replace(path, "marker", f"{secrets.text([shape], 1)} {secrets.text(SHAPES, 1)}")
    assert secrets.found_in([host.facts(), run_role(host, check_mode=True, persist_method="bootloader", **FIX)]) == []


@pytest.mark.parametrize("seed", range(6))
def test_no_secret_leaves_through_the_log(new_host, seed, tmp_path):
    secrets = Secrets(seed)
    host = new_host(current="hpet", log=secrets.log())
    log = [f"[ {number}.000000] {line}" for number, line in enumerate(["Linux version 6.1.0", *secrets.log()])]
    saved = info(write_files(tmp_path / "saved", {"var/log/dmesg": "\n".join(log)}))
    outputs = [host.facts(), run_role(host, check_mode=True, **FIX), saved]
    assert (secrets.found_in(outputs), "<hidden>" in json.dumps(outputs)) == ([], True)


@pytest.mark.parametrize(
    "files",
    [
        {"proc/cmdline": "root=/dev/nfs --token hunter2"},
        {RECORD: json.dumps({"version": 2, "runs": [{"edit": "pw=hunter2"}]})},
    ],
    ids=["another bootloader", "damaged record"],
)
def test_only_kernel_args_has_the_quote_of_a_refusal(new_host, files):
    host = new_host(current="hpet")
    write_files(host.directory, files)
    with pytest.raises(Refusal) as refusal:
        editor.edit_arguments(editor.Target(host.root, live=True, check_mode=True), ["clocksource=tsc"], [])
    result = run_role(host, persist_method="bootloader", **FIX)
    assert (result["outcome"], "hunter2" in json.dumps(result)) == ("refused", False)
    assert "hunter2" in with_quote(refusal.value)


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        (
            "ro clocksource=tsc pw=a tsc=reliable vdso=0",
            "clocksource=tsc tsc=reliable vdso=0\n# 2 other arguments hidden\n",
        ),
        (
            "acpi=off acpi=force clocksource.verify_n_cpus=2",
            "acpi=off clocksource.verify_n_cpus=2\n# 1 other argument hidden\n",
        ),
        ("quiet -- tsc=a", "# 3 other arguments hidden\n"),
        ('tsc="reliable pw=a', "tsc=<hidden>\n# 0 other arguments hidden\n"),
    ],
)
def test_a_diff_has_the_arguments_that_bear_on_time_and_counts_the_others(line, shown):
    assert shown_arguments(split_words(line)) == shown


def test_no_word_of_a_real_line_is_hidden():
    files = (text for path in CASES for text in yaml.safe_load(path.read_text())["files"].values())
    meanings = filter(None, (meaning_of(line.strip()) for text in files for line in str(text).splitlines()))
    kinds = (*dict(EVENTS), "statement", "watchdog_detail", "recalibration", "resume", "lockup")
    lines = [line for kind, line in meanings if kind in kinds]
    assert len(lines) > 50
    assert [line for line in lines if shown_line(line) != line] == []


def test_a_plan_covers_the_arguments_that_bear_on_time_and_no_others(new_host):
    host = new_host(current="hpet", args="pw=hunter2")
    approval = Approval.of(run_role(host, check_mode=True, **FIX))
    replace(host.directory / ENTRY, "pw=hunter2", "pw=hunter2 nohpet")
    assert outcome(run_role(host, approval=approval, **FIX)) == "refused changed_since_plan"
    replace(host.directory / ENTRY, "pw=hunter2 nohpet", "pw=hunter3 quiet")
    assert outcome(run_role(host, approval=approval, **FIX)) == "changed persisted"
    assert "pw=hunter3 quiet clocksource=tsc" in host.boot_line


def test_the_diff_for_the_terminal_has_no_control_character(new_host):
    host, answers = new_host(current="hpet", args="\x1b[2J tsc=\x1b[2J"), []
    run_role(host, lambda *call: answers.append(run_module(host, *call)) or answers[-1], check_mode=True, **FIX)
    text = "".join(file["after"] for file in answers[0]["diff"])
    assert ("\x1b" in text, "tsc=<hidden> clocksource=tsc" in text) == (False, True)
