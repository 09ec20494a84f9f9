"""The file that boots is edited, or the task is refused."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments

from tests.support.boot import DEFAULTS, TSC, Host, efi_variable, image, live, refusal_of, replace, unpack, write
from tests.support.grub_oracle import snapshot

LINE = "root=/dev/vda1 ro quiet clocksource=xen a=1"
EFI = {"sys/firmware/efi/systab": ""}
XEN = {"sys/hypervisor/type": "xen\n"}
GLOBAL = "8be4df61-93ca-11d2-aa0d-00e098032b8c"


def edit(host, target=live):
    return edit_arguments(target(host.root), TSC, [])


@pytest.mark.parametrize("family", ["debian", "redhat"])
@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"proc/cmdline": "root=/dev/sda console=ttyS0"}, "provider"),
        ({"proc/cmdline": "root=/dev/vda1 ro"}, "provider"),
        ({"proc/cmdline": "root=/dev/vda1 ro", "proc/xen/capabilities": "control_d"}, "provider"),
        ({"proc/cmdline": "root=/x console=hvc0", "boot/grub/menu.lst": "kernel /k root=/x console=hvc0"}, "menu.lst"),
        ({"proc/cmdline": LINE, "boot/grub/menu.lst": f"title a\n\tkernel /k {LINE}\n"}, "menu.lst"),
        ({"proc/sys/kernel/bootloader_type": "49"}, "extlinux"),
        ({"proc/cmdline": LINE}, "Another bootloader"),
        ({"proc/cmdline": f"BOOT_IMAGE=(tftp,192.0.2.1)/vmlinuz {LINE}"}, "network boot"),
        ({"proc/cmdline": f"BOOT_IMAGE=/images/node/kernel {LINE}"}, "network boot"),
    ],
)
def test_kernel_that_something_else_started(family, files, named, tmp_path):
    host = Host(tmp_path, family)
    write(host.root, files)
    refusal = refusal_of(host.root, lambda: edit(host))
    assert (refusal.code, named in str(refusal)) == ("unsupported_bootloader", True)


@pytest.mark.parametrize("name", ["el9-bls", "systemd-boot-cmdline"])
def test_entry_files_that_the_provider_ignores(name, tmp_path):
    menu = {"boot/grub2/grub.cfg": "blscfg\n"} if name == "el9-bls" else {}
    root = write(unpack(name, tmp_path), {**menu, "proc/cmdline": "root=/dev/sda console=ttyS0"})
    assert "was not started from" in str(refusal_of(root, lambda: edit_arguments(live(root), TSC, [])))


@pytest.mark.parametrize(
    "files",
    [
        {**XEN, "proc/cmdline": f"{LINE} console=hvc0"},  # pygrub, with the hypervisor's extra word
        {"proc/cmdline": LINE, "proc/sys/kernel/bootloader_type": "208"},  # kexec
        {"proc/cmdline": "BOOT_IMAGE=/vmlinuz root=/dev/old", "boot/grub/menu.lst": "kernel /k root=/dev/old"},
    ],
)
def test_menu_that_started_the_kernel_is_edited_again_before_a_reboot(files, tmp_path):
    host = Host(tmp_path)
    write(host.root, files)
    assert edit_arguments(live(host.root), ["nosmt"], ["quiet"]).changed
    assert edit(host).changed


def test_dom0_with_a_menu_that_has_changed_since_it_booted(tmp_path):
    host = Host(tmp_path, "redhat")
    replace(host.menu, "linux /vmlinuz", "multiboot2 /xen.gz clocksource=pit\n  module2 /vmlinuz placeholder")
    write(host.root, {"proc/cmdline": "placeholder root=/dev/vda1 ro", "proc/xen/capabilities": "control_d\n"})
    assert edit(host).after[-3:] == ["clocksource=tsc", "a=1", "tsc=reliable"]
    assert "/xen.gz clocksource=pit\n" in host.menu.read_text()


def test_undo_works_although_the_provider_boots_the_host_now(tmp_path):
    host = Host(tmp_path)
    write(host.root, {**XEN, "proc/cmdline": LINE})
    edit(host)
    write(host.root, {"proc/cmdline": "root=/dev/sda"})
    assert revert_arguments(live(host.root)).after == LINE.split()


def test_files_under_a_mount_point_do_not_boot(tmp_path):
    host = Host(tmp_path)
    mounts = "20 1 8:2 / / rw - ext4 /dev/sda2 rw\n"
    write(host.root, {"etc/fstab": "/dev/sda1 /boot ext4 noauto 0 2\n", "proc/self/mountinfo": mounts})
    assert "not mounted" in str(refusal_of(host.root, lambda: edit(host)))
    write(host.root, {"proc/self/mountinfo": f"{mounts}21 20 8:1 / /boot rw shared:1 - vfat /dev/sda1 rw\n"})
    assert edit(host).changed


def test_menu_on_an_efi_partition_that_is_not_mounted(tmp_path):
    host = Host(tmp_path, "redhat")
    (host.root / "etc/grub2-efi.cfg").symlink_to("../boot/efi/EFI/centos/grub.cfg")
    assert edit_arguments(live(host.root, check_mode=True), TSC, []).changed
    write(host.root, EFI)
    assert "/boot/efi/EFI/centos/grub.cfg" in str(refusal_of(host.root, lambda: edit(host)))


def started_from(directory):
    option = b"\1\0\0\0\x62\0" + f"Linux\0\\EFI\\{directory}\\shimx64.efi".encode("utf-16-le")
    return {**efi_variable("BootCurrent", b"\x0a\0", GLOBAL), **efi_variable("Boot000A", option, GLOBAL)}


@pytest.mark.parametrize(
    ("family", "target", "files", "whole", "edited"),
    [
        ("redhat", live, {}, ["centos"], ["usual"]),
        ("redhat", live, EFI, ["centos"], ["centos"]),
        ("redhat", live, EFI, ["BOOT"], ["usual", "BOOT"]),
        ("redhat", live, started_from("centos"), ["centos", "BOOT"], ["centos"]),
        ("redhat", live, started_from("centos"), ["BOOT"], ["usual"]),
        ("redhat", image, {}, ["centos"], ["usual", "centos"]),
        ("debian", live, EFI, ["debian"], ["usual", "debian"]),
    ],
)
def test_each_menu_that_may_boot_is_edited(family, target, files, whole, edited, tmp_path):
    host = Host(tmp_path, family)
    menus = {"usual": host.menu, **{name: host.root / f"boot/efi/EFI/{name}/grub.cfg" for name in [*whole, "other"]}}
    write(host.root, {**files, **dict.fromkeys(menus.values(), host.menu.read_text())})
    replace(menus["other"], "/dev/vda1", "/dev/vdb1")
    original = snapshot(host.root)
    edit(host, target)
    assert [name for name, menu in menus.items() if "clocksource=tsc" in menu.read_text()] == edited
    revert_arguments(target(host.root))
    assert snapshot(host.root) == original


def test_menu_on_the_efi_partition_that_the_defaults_do_not_feed(tmp_path):
    host, name = Host(tmp_path), "boot/efi/EFI/debian/grub.cfg"
    write(host.root, {**EFI, name: "blscfg\n"})
    refusal = refusal_of(host.root, lambda: edit(host))
    assert (refusal.code, name in str(refusal)) == ("ambiguous_bootloader", True)
    write(host.root, {name: f"menuentry a {{\nlinux /vmlinuz {LINE}\n}}\n"})
    edit(host)
    assert set(TSC) <= set((host.root / name).read_text().split())


MOUNTS = """\
20 1 8:2 / / rw - ext4 /dev/sda2 rw
21 20 8:1 / /boot/efi rw - vfat /dev/sda1 rw
22 20 8:3 / /mnt/spare rw - ext4 /dev/sda3 rw
"""
SPARE = "mnt/spare/grub/grub.cfg"


def redirected(directory, search, prefix):
    """The file systems sda2 and sda3 are mounted, and sda4 is not."""
    host = Host(directory)
    stub = f"{search}\nset prefix=($root)'{prefix}'\nconfigfile $prefix/grub.cfg\n"
    write(host.root, {**EFI, "proc/self/mountinfo": MOUNTS, "boot/efi/EFI/debian/grub.cfg": stub})
    write(host.root, {SPARE: host.menu.read_text(), "dev/disk/by-uuid/.keep": ""})
    for name in ("sda2", "sda3", "sda4"):
        write(host.root, {f"dev/{name}": ""})
        (host.root / f"dev/disk/by-uuid/of-{name}").symlink_to(f"../../{name}")
    return host


@pytest.mark.parametrize(
    ("search", "prefix", "spare_boots"),
    [
        ("search.fs_uuid of-sda2 root hd0,gpt2", "/boot/grub", False),
        ("search.fs_uuid of-sda2 root", "/@/boot/grub", False),
        ("search.fs_uuid of-sda3 root", "/grub", True),
        ("search --no-floppy --fs-uuid --set=root of-sda3", "/grub", True),
    ],
)
def test_redirect_is_followed(search, prefix, spare_boots, tmp_path):
    host = redirected(tmp_path, search, prefix)
    original = snapshot(host.root)
    assert edit(host).after == host.boots()
    assert ("clocksource=tsc" in (host.root / SPARE).read_text()) == spare_boots
    revert_arguments(live(host.root))
    assert snapshot(host.root) == original


@pytest.mark.parametrize(
    ("device", "prefix", "named"),
    [("sda4", "/boot/grub", "of-sda4"), ("sda2", "/gone", "/gone/grub.cfg"), ("sda3", "/grub", "another system")],
)
def test_redirect_to_no_menu_of_this_system_is_refused(device, prefix, named, tmp_path):
    host = redirected(tmp_path, f"search.fs_uuid of-{device} root", prefix)
    replace(host.root / SPARE, "/dev/vda1", "/dev/sda3")
    refusal = refusal_of(host.root, lambda: edit(host))
    assert (refusal.code, named in str(refusal)) == ("unsupported_bootloader", True)


ORDINARY = "menuentry Ordinary {\n  linux /k root=/x\n}\n"
FIRMWARE = "menuentry Firmware {\n  fwsetup\n}\n"


@pytest.mark.parametrize(
    ("menu", "code"),
    [
        (f"{ORDINARY}blscfg\n", "ambiguous_bootloader"),
        (f"set default=Ordinary\nblscfg\n{ORDINARY}", "ambiguous_bootloader"),
        (f"set default=1\nblscfg\n{ORDINARY}", "ambiguous_bootloader"),
        (f"set default=Firmware\nblscfg\n{FIRMWARE}", "default_entry_unknown"),
        (f"blscfg\n{ORDINARY}{FIRMWARE}", None),
        (f"set default=1\n{ORDINARY}blscfg\n", None),
    ],
)
def test_menu_with_both_ordinary_entries_and_entry_files(menu, code, tmp_path):
    root = write(unpack("el8-kernelopts", tmp_path), {"boot/grub2/grub.cfg": menu})
    if code:
        assert refusal_of(root, lambda: edit_arguments(image(root), TSC, [])).code == code
    else:
        assert "clocksource=tsc" in edit_arguments(image(root), TSC, []).after


@pytest.mark.parametrize("family", ["debian", "redhat"])
def test_default_entry_in_custom_cfg(family, tmp_path):
    host = Host(tmp_path, family, "GRUB_DEFAULT=Ordinary\n")
    write(host.root, {host.menu: host.menu.read_text() + "source $prefix/custom.cfg\n"})
    write(host.menu.parent, {"custom.cfg": ORDINARY})
    refusal = refusal_of(host.root, lambda: edit(host))
    assert (refusal.code, "/custom.cfg" in str(refusal)) == ("default_entry_custom", True)


def test_image_that_will_boot_entry_files_and_has_none(tmp_path):
    root = write(tmp_path, {"etc/os-release": "ID=rhel\n", DEFAULTS: "GRUB_ENABLE_BLSCFG=true\n"})
    assert refusal_of(root, lambda: edit_arguments(image(root), TSC, [])).code == "default_entry_unknown"


def test_both_grubenvs_of_an_image_are_edited(tmp_path):
    root = unpack("el8-kernelopts", tmp_path)
    blocks = [root / "boot/grub2/grubenv", root / "boot/efi/EFI/rocky/grubenv"]
    content = blocks[0].read_text()
    blocks[0].unlink()
    write(root, {**dict.fromkeys(blocks, content), **{block.with_name("grub.cfg"): "blscfg\n" for block in blocks}})
    original = snapshot(root)
    edit_arguments(image(root), TSC, [])
    assert [set(TSC) <= set(block.read_text().split()) for block in blocks] == [True, True]
    revert_arguments(image(root))
    assert snapshot(root) == original
