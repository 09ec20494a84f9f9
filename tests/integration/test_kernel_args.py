"""The kernel_args module under Ansible. Every task has `root`, so none can touch this machine."""

import sys

from tests.support.boot import CASES, DEFAULTS, TSC, Host, unpack, write
from tests.support.controller import matrix_bin
from tests.support.grub_oracle import judge, snapshot


def test_rehearse_edit_and_revert(each_ansible, tmp_path):
    root = unpack("el9-bls", tmp_path / "image")
    write(root, {DEFAULTS: (root / DEFAULTS).read_text() + "# caf\udce9\n"})
    original = snapshot(root)
    # The oldest core is the last that runs modules on Python 3.6.
    python = matrix_bin("python-3.6") / "python" if each_ansible.core == "oldest" else sys.executable

    def run(arguments, *options):
        return each_ansible.module("kernel_args", {"root": str(root), **arguments}, *options, python=python)

    rehearsal = run({"add": TSC}, "--check")
    assert (rehearsal["changed"], snapshot(root)) == (True, original)

    result = run({"add": TSC, "id": "run-1"})
    assert result["notes"] == []
    assert (result["bootloader"], result["reboot_required"], result["regenerate_required"]) == (
        "grub-bls",
        False,
        False,
    )
    assert result["after"] == rehearsal["after"] == result["before"] + TSC

    assert run({"revert": True, "keys": ["clocksource", "tsc"], "last": True, "id": "run-1"})["changed"]
    assert snapshot(root) == original


def test_diff_and_the_warning_about_an_images_menu(ansible, tmp_path):
    root = Host(tmp_path, "suse", '# caf\udce9\x1b[2J\nGRUB_CMDLINE_LINUX="quiet"\n').root
    (root / "boot/grub2/grub.cfg").unlink()
    task = {"timekeeping.linux.kernel_args": {"root": str(root), "add": TSC}}
    run = ansible.playbook([{"hosts": "localhost", "gather_facts": False, "tasks": [task]}], "--diff")
    assert run.code == 0
    assert ("\x1b" in run.output, "\\x1b[2J" in run.output) == (False, True)
    assert f"+++ after: /{DEFAULTS}" in run.output
    assert '+GRUB_CMDLINE_LINUX="quiet clocksource=tsc tsc=reliable"' in run.output
    assert "[WARNING]: The image's GRUB menu must be generated" in run.output


def test_signed_menu_is_edited_only_with_allow_sealed(ansible, tmp_path):
    arguments = {"root": str(unpack("debian-signed-menu", tmp_path / "image")), "add": TSC}
    result = ansible.module("kernel_args", arguments)
    assert (result["code"], result["refused"]) == ("sealed_boot", True)
    result = ansible.module("kernel_args", {**arguments, "allow_sealed": True})
    assert (result["changed"], "grub.cfg.sig" in result["sealed"]) == (True, True)


def test_failures_carry_a_code(ansible, tmp_path):
    root = unpack("refused-ostree", tmp_path / "image")
    failures = [
        ({"add": TSC}, "unsupported_bootloader", True),
        ({"add": "console=ttyS0,115200"}, "bad_option", False),
        ({"add": TSC, "revert": True}, "bad_option", False),
        ({"last": True}, "bad_option", False),
        ({"revert": True, "id": ""}, "bad_option", False),
        ({"root": str(root / "missing")}, "bad_option", False),
        ({"root": ""}, "bad_option", False),
    ]
    tasks = [
        {
            "timekeeping.linux.kernel_args": {"root": str(root), **arguments},
            "register": "result",
            "failed_when": f"result.code != '{code}' or result.refused != {refused}",
        }
        for arguments, code, refused in failures
    ]
    run = ansible.playbook([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}])
    assert run.code == 0, run.output
    assert judge(CASES["refused-ostree"], root, refused=True) == []
