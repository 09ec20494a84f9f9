"""ostree and Proxmox, with stand-ins for their tools, and bootc images. tests/lab has the real ostree."""

import shlex
import tomllib

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError

from tests.support.boot import (
    MOUNT,
    PARTITIONS,
    RECORD,
    TSC,
    Proxmox,
    image,
    install,
    live,
    refusal_of,
    replace,
    unpack,
    write,
)
from tests.support.grub_oracle import snapshot

ENTRY = "boot/loader/entries/ostree-2.conf"
SET_KARGS = """#!/bin/sh -e
[ "$1 $2 $3" = "admin instutil set-kargs" ]
shift 3
sed -i "s|^options.*|options $(echo "$*" | sed s/--append=//g)|" {entry}
"""
KARGS = "usr/lib/bootc/kargs.d"


def failure_of(root, action):
    before = snapshot(root)
    with pytest.raises(TimekeepingError) as failure:
        action()
    assert snapshot(root) == before
    return failure.value


@pytest.fixture
def ostree(tmp_path):
    root = unpack("refused-ostree", tmp_path)
    replace(root / "boot/loader/entries/ostree-1.conf", "version 5.14.0-427.el9.x86_64", "version 9")
    write(root, {ENTRY: "version 10\nlinux /k\noptions root=/x clocksource=xen ostree=/a\n"})
    install(root / "usr/bin/ostree", SET_KARGS.format(entry=shlex.quote(str(root / ENTRY))))
    return write(root, {"proc/cmdline": "root=/x clocksource=xen ostree=/a"})


def test_ostree_edits_the_deployment_that_boots_next(ostree):
    original = snapshot(ostree)
    preview = edit_arguments(live(ostree, check_mode=True), TSC, [])
    assert snapshot(ostree) == original
    result = edit_arguments(live(ostree), TSC, [])
    assert (result, result.bootloader, result.reboot_required) == (preview, "ostree", True)
    assert result.after == ["root=/x", "clocksource=tsc", "ostree=/a", "tsc=reliable"]
    assert [change.name for change in result.files] == [f"{ENTRY} (default entry)"]
    assert not edit_arguments(live(ostree), TSC, []).changed
    revert_arguments(live(ostree))
    assert snapshot(ostree) == original


@pytest.mark.parametrize("tool", ["exit 1", "exit 0"])
def test_ostree_that_does_nothing_is_a_failure(ostree, tool):
    install(ostree / "usr/bin/ostree", f"#!/bin/sh\n{tool}\n")
    assert failure_of(ostree, lambda: edit_arguments(live(ostree), TSC, [])).code == "tool_failed"


@pytest.mark.parametrize("menu", ["boot/loader/grub.cfg", "boot/efi/EFI/fedora/grub.cfg"])
@pytest.mark.parametrize("damaged", [ENTRY, "boot/loader/entries/ostree-1.conf", "menu"])
def test_ostree_that_changes_another_word_gets_the_saved_bytes_back(ostree, damaged, menu):
    write(ostree, {menu: "menuentry a {\nlinux /k root=/x clocksource=xen ostree=/a\n}\n"})
    tool = (ostree / "usr/bin/ostree").read_text() + f"cd {shlex.quote(str(ostree))}\n"
    tool += f'sed -i "s|^linux.*|linux /k $(sed -n "s/^options //p" {ENTRY})|" {menu}\n'
    install(ostree / "usr/bin/ostree", f"{tool}sed -i 's/ root=[^ ]*//' {menu if damaged == 'menu' else damaged}\n")
    failure = failure_of(ostree, lambda: edit_arguments(live(ostree), TSC, []))
    assert (failure.code, "Every file was put back" in str(failure)) == ("tool_failed", True)

    install(ostree / "usr/bin/ostree", tool)
    assert " ".join(edit_arguments(live(ostree), TSC, []).after) in (ostree / menu).read_text()


def test_old_ostree_that_cannot_edit_the_booted_deployment(ostree):
    install(ostree / "usr/bin/ostree", "#!/bin/sh\necho 'error: Attempting to remove booted deployment' >&2; exit 1\n")
    original = snapshot(ostree)
    assert " ".join(edit_arguments(live(ostree), TSC, []).after) in (ostree / ENTRY).read_text()
    assert "clocksource=tsc" in (ostree / ENTRY).read_text()
    revert_arguments(live(ostree))
    assert snapshot(ostree) == original
    write(ostree, {"boot/loader/grub.cfg": "menuentry a {\nlinux /k root=/x ostree=/a\n}\n"})
    assert "rpm-ostree kargs" in str(refusal_of(ostree, lambda: edit_arguments(live(ostree), TSC, [])))


def test_ostree_refusals(ostree):
    assert refusal_of(ostree, lambda: edit_arguments(live(ostree), [], ["ostree"])).code == "bad_argument"
    edit_arguments(live(ostree), TSC, [])
    write(ostree, {"run/ostree/staged-deployment": ""})
    for action in (lambda: edit_arguments(live(ostree), TSC, []), lambda: revert_arguments(live(ostree))):
        assert refusal_of(ostree, action).code == "deployment_staged"


@pytest.fixture
def bootc(tmp_path):
    files = {
        "etc/os-release": "ID=centos\nOSTREE_VERSION=9\n",
        f"{KARGS}/10-console.toml": '# a "comment"\nkargs = [\n  "console=ttyS0", # ]\n  \'a=#1\',\n]\n',
        f"{KARGS}/20-arm.toml": 'kargs = ["tsc=reliable", "b"]\r\nmatch-architectures = ["aarch64"]\r\n',
    }
    return write(tmp_path, files)


def test_bootc_image_gets_a_file_in_kargs_d(bootc):
    original = snapshot(bootc)
    result = edit_arguments(image(bootc), [*TSC, "console=ttyS0"], ["notsc"])
    assert (result.bootloader, result.after) == ("bootc", ["console=ttyS0", "a=#1", *TSC])
    assert (result.regenerate_required, result.reboot_required) == (False, False)
    assert tomllib.loads((bootc / KARGS / "zz-timekeeping.toml").read_text()) == {"kargs": TSC}
    assert not edit_arguments(image(bootc), TSC, []).changed
    assert edit_arguments(image(bootc), ["clocksource=hpet"], ["tsc=x"]).after[2:] == [
        "tsc=reliable",
        "clocksource=hpet",
    ]
    revert_arguments(image(bootc))
    assert snapshot(bootc) == original


@pytest.mark.parametrize(
    ("files", "code", "named"),
    [
        ({f"{KARGS}/30.toml": 'kargs = ["clocksource=hpet"]'}, "argument_not_editable", "30.toml"),
        ({f"{KARGS}/30.toml": 'kargs = "a"'}, "unreadable_file", "30.toml"),
        ({f"{KARGS}/30.toml": 'kargs = ["a"]\nother = 1'}, "unreadable_file", "30.toml"),
        (
            {"usr/lib/bootc/install/a.toml": '[install]\nkargs = ["clocksource=hpet"]'},
            "argument_not_editable",
            "a.toml",
        ),
        ({"ostree/deploy/default/x": ""}, "unsupported_bootloader", "rpm-ostree kargs"),
    ],
)
def test_bootc_refusals(bootc, files, code, named):
    refusal = refusal_of(write(bootc, files), lambda: edit_arguments(image(bootc), TSC, []))
    assert (refusal.code, named in str(refusal)) == (code, True)


def test_bootc_edit_that_was_moved_or_deployed_is_not_called_undone(bootc, tmp_path_factory):
    edit_arguments(image(bootc), TSC, [])
    (bootc / KARGS / "zz-timekeeping.toml").rename(bootc / KARGS / "50.toml")
    assert "50.toml still adds" in str(refusal_of(bootc, lambda: revert_arguments(image(bootc))))
    host = write(unpack("refused-ostree", tmp_path_factory.mktemp("host")), {RECORD: (bootc / RECORD).read_text()})
    assert refusal_of(host, lambda: revert_arguments(live(host))).code == "undo_incomplete"


def test_bootc_as_a_package_does_not_decide_the_boot(tmp_path):
    root = write(unpack("el9-bls", tmp_path), {f"{KARGS}/.keep": ""})
    assert edit_arguments(image(root), TSC, []).bootloader == "grub-bls"


@pytest.fixture(params=["grub", "systemd-boot"])
def proxmox(request, tmp_path):
    return Proxmox(tmp_path, request.param)


def test_proxmox_gets_the_words_on_every_partition(proxmox):
    root, original = proxmox.root, snapshot(proxmox.root)
    preview = edit_arguments(live(root, check_mode=True), TSC, [])
    assert snapshot(root) == original
    result = edit_arguments(live(root), TSC, [])
    assert (result, result.bootloader, result.reboot_required) == (preview, "proxmox-boot-tool", True)
    assert sorted(result.after) == sorted(["root=/dev/vda1", "ro", "quiet", "a=1", *TSC])
    assert all(" ".join(result.after) in " ".join(entry.read_text().split()) for entry in proxmox.entries())
    edited = snapshot(root)
    proxmox.refresh()
    assert (edit_arguments(live(root), TSC, []).changed, snapshot(root)) == (False, edited)
    revert_arguments(live(root))
    assert snapshot(root) == original


def test_proxmox_entries_keep_the_words_that_a_refresh_would_change(proxmox):
    for entry in proxmox.entries():
        replace(entry, "root=/dev/vda1", "root=ZFS=rpool/ROOT/pve-1 nosmt")
    original = snapshot(proxmox.root)
    write(proxmox.root, {"proc/cmdline": "BOOT_IMAGE=/vmlinuz root=ZFS=rpool/ROOT/pve-1"})
    edit_arguments(live(proxmox.root), TSC, [])
    for entry in proxmox.entries():
        assert {"root=ZFS=rpool/ROOT/pve-1", "nosmt", *TSC} <= set(entry.read_text().split())
    revert_arguments(live(proxmox.root))
    assert {**snapshot(proxmox.root), "proc/cmdline": None} == {**original, "proc/cmdline": None}


def test_proxmox_partition_that_cannot_be_written_has_the_other_put_back(proxmox):
    fails = f'case "$1" in *{PARTITIONS[1]}) echo "I/O error" >&2; exit 1 ;; esac'
    install(proxmox.root / "usr/bin/mount", MOUNT.replace("\n", f"\n{fails}\n", 1))
    failure = failure_of(proxmox.root, lambda: edit_arguments(live(proxmox.root), TSC, []))
    assert (failure.code, PARTITIONS[1] in str(failure), "put back" in str(failure)) == ("tool_failed", True, True)


def test_proxmox_default_entry_must_take_the_words_on_each_partition(proxmox):
    for entry in proxmox.entries():
        replace(entry, " quiet", ' quiet "')
        refusal = refusal_of(proxmox.root, lambda: edit_arguments(live(proxmox.root), TSC, []))
        assert (refusal.code, str(entry.relative_to(proxmox.root)) in str(refusal)) == ("entry_not_editable", True)
        replace(entry, ' quiet "', " quiet")
