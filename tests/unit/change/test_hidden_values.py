"""No value of a boot argument leaves the host unless it bears on time, and a plan still notices a change of one."""

import json

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot import editor
from ansible_collections.timekeeping.linux.plugins.module_utils._change.approval import Approval
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import Refusal
from ansible_collections.timekeeping.linux.plugins.module_utils._host.hiding import hide_values

from tests.support.boot import replace
from tests.support.hosts import WATCHDOG, write_files
from tests.support.simulator.engine import outcome, run_role, run_tool
from tests.support.simulator.host import ENTRY
from tests.support.simulator.modules import run_module

SECRETS = "rd.iscsi.password=hunter2 netroot=iscsi:me:hunter2@10.0.0.1::::iqn systemd.set_credential=key:hunter2"
FIX = {"runtime": True, "persist": True}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("ro root=/dev/a clocksource=tsc tsc=reliable vdso=0", "ro root=# clocksource=tsc tsc=reliable vdso=0"),
        (
            "acpi=off acpi=force clocksource.max_cswd_read_retries=2",
            "acpi=off acpi=# clocksource.max_cswd_read_retries=2",
        ),
        ('pw="a b" "pw=a b" pw=a"b c"d tsc=unstable', 'pw=# "pw=#" pw=# tsc=unstable'),
        ("pw=a=b,tsc=c -- init.pw=d", "pw=# -- init.pw=#"),
        ("pw=it's-long\ntsc=reliable", "pw=#\ntsc=reliable"),
        ('pw="never closed', "pw=#"),
        ('"tsc=reliable pw=a"', '"tsc=#"'),
        pytest.param("tsc=" * 2000, "tsc=#", id="nested"),
        ('GRUB_CMDLINE_LINUX="pw=a clocksource=tsc pw=b"', 'GRUB_CMDLINE_LINUX="pw=# clocksource=tsc pw=#"'),
        (r'GRUB_CMDLINE_LINUX="pw=\"a b\" \"pw=a b\" pw=a\ b ro"', r'GRUB_CMDLINE_LINUX="pw=# \"pw=#\" pw=# ro"'),
        ("GRUB_CMDLINE_LINUX='pw=\"a b\"'", "GRUB_CMDLINE_LINUX='pw=#'"),
        ('SECRET="a b"\n#OLD=c', "SECRET=#\n#OLD=#"),
        ("kernelopts=pw=a ro", "kernelopts=pw=# ro"),
        ('kargs = ["pw=a b", "clocksource=tsc"]', 'kargs = ["pw=#", "clocksource=tsc"]'),
        ("--append=pw=a with clocksource_persist=true", "--append=pw=# with clocksource_persist=true"),
        ("tsc unstable (delta = -62 ns), root= and", "tsc unstable (delta = -62 ns), root= and"),
        ("timekeeping_edit() {\n  rest=$1\n}\npw=a", "timekeeping_edit() {\n  rest=$1\n}\npw=#"),
    ],
)
def test_only_values_that_bear_on_time_stay(text, shown):
    shown = shown.replace("=#", "=<hidden>")
    assert (hide_values(text), hide_values(shown)) == (shown, shown)


@pytest.mark.parametrize("grub", [False, True])
def test_nothing_that_the_role_or_the_tool_returns_has_a_secret(new_host, grub):
    host, answers = new_host(current="hpet", args=SECRETS, grub=grub), []

    def call(*arguments):
        answers.append(run_module(host, *arguments))
        return answers[-1]

    assert outcome(run_role(host, call, check_mode=True, **FIX)) == "changed persisted"
    assert outcome(run_role(host, call, **FIX)) == "changed persisted"
    assert outcome(run_role(host, call, state="absent")) == "changed reverted"
    answers.append(run_tool(host, "fix", "--persist", "--json"))
    assert ("hunter2" in json.dumps(answers), "rd.iscsi.password=<hidden>" in json.dumps(answers)) == (False, True)
    assert SECRETS in host.boot_line


def test_a_refusal_has_none(new_host):
    host = new_host(current="hpet", args=SECRETS)
    write_files(host.directory, {"proc/cmdline": f"root=/dev/nfs {SECRETS}"})
    with pytest.raises(Refusal, match="hunter2"):  # as kernel_args words it
        editor.edit_arguments(editor.Target(host.root, live=True, check_mode=True), ["clocksource=tsc"], [])
    result = run_role(host, persist_method="bootloader", **FIX)
    assert (result["outcome"], "hunter2" in json.dumps(result)) == ("refused", False)


def test_a_log_line_has_none(new_host):
    facts = json.dumps(new_host(demoted_by=f"{WATCHDOG} {SECRETS}").facts())
    assert ("hunter2" in facts, "netroot=<hidden>" in facts) == (False, True)


def test_a_plan_notices_a_hidden_change_and_no_other_machine_can_check_a_guess(new_host):
    host, twin = (new_host(current="hpet", args=SECRETS, files={"etc/ssh/ssh_host_rsa_key": key}) for key in "ab")
    planned, guessed = (run_role(each, check_mode=True, **FIX) for each in (host, twin))
    boot_files = [pair for pair in zip(planned["diff"], guessed["diff"], strict=True) if "digest" in pair[0]]
    assert len(boot_files) == 2
    for own, other in boot_files:
        assert (own["after"] == other["after"], own["digest"] == other["digest"]) == (True, False)

    replace(host.directory / ENTRY, "password=hunter2", "password=hunter3")
    assert outcome(run_role(host, approval=Approval.of(planned), **FIX)) == "refused changed_since_plan"
    replace(host.directory / ENTRY, "password=hunter3", "password=hunter2")
    assert outcome(run_role(host, approval=Approval.of(planned), **FIX)) == "changed persisted"


def test_a_host_with_no_secret_of_its_own_is_left_alone_under_a_plan(new_host):
    host = new_host(current="hpet", files={"var/lib/systemd/random-seed": ""})
    approval = Approval.of(run_role(host, check_mode=True, **FIX))
    assert outcome(run_role(host, approval=approval, **FIX)) == "refused changed_since_plan"


def test_the_diff_for_the_terminal_spells_out_escapes(new_host):
    host, answers = new_host(current="hpet", args="\x1b[2J"), []
    run_role(host, lambda *call: answers.append(run_module(host, *call)) or answers[-1], check_mode=True, **FIX)
    text = "".join(file["after"] for file in answers[0]["diff"])
    assert ("\x1b" in text, "ro \\x1b[2J clocksource=tsc" in text) == (False, True)
