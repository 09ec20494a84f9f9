"""The default entry is the one that GRUB takes, or the edit is refused."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.grub_conditions import evaluate

from tests.support.boot import TSC, Host, image, live, refusal_of, replace, unpack, write

EFI = {"sys/firmware/efi/fw_platform_size": "64\n"}
OURS = "### BEGIN /etc/grub.d/10_linux ###\nmenuentry ours {\n  linux /vmlinuz root=/dev/vda1 ro $extra\n}\n"
THEIRS = "### BEGIN /etc/grub.d/40_custom ###\nmenuentry theirs {\n  linux /rt root=/dev/vda1\n}\n"
FIRMWARE = 'if [ "$grub_platform" = "efi" ]; then\nmenuentry firmware {\n  fwsetup\n}\nfi\n'
IF_SUPPORTED = 'fwsetup --is-supported\nif [ "$?" = 0 ]; then\nmenuentry firmware {\n  fwsetup\n}\nfi\n'
BLOCK = "# GRUB Environment Block\n{}\n####"


@pytest.mark.parametrize(
    ("condition", "truth"),
    [
        ('[ "$set" ]', True),
        ('[ -n "${unset}" ]', False),
        ("[ ! -z $set ]", True),
        ('[ x"$set" = x1 -a "$unset" != "" ]', False),
        ("test $set == 2 -o $set = 1", True),
        ('[ "$grub_cpu" = i386 ]', None),
        ('[ "$grub_cpu" = i386 -a "$unset" ]', False),
        ("[ -f /file ]", None),
        ("search --file /file", None),
    ],
)
def test_condition(condition, truth):
    assert evaluate(condition.split(), {"set": "1"}) is truth


@pytest.mark.parametrize(
    ("menu", "target", "files", "code"),
    [
        (f"set default=2\n{OURS}{FIRMWARE}{THEIRS}", live, EFI, "default_entry_custom"),
        (f"set default=2\n{OURS}{FIRMWARE}{THEIRS}", live, {}, None),  # there is no third entry
        (f"set default=1\n{OURS}{FIRMWARE}{THEIRS}", live, {}, "default_entry_custom"),
        (f"set default=1\n{FIRMWARE}{OURS}", live, EFI, None),
        (f"set default=0\n{FIRMWARE}{OURS}", live, EFI, "default_entry_unknown"),
        (f"set default=2\n{OURS}{FIRMWARE}{THEIRS}", image, {}, "default_entry_custom"),
        (f"set default=1\n{THEIRS}{IF_SUPPORTED}{OURS}", live, EFI, "default_entry_unknown"),
        (f"set default=ours\n{THEIRS}{IF_SUPPORTED}{OURS}", live, EFI, None),
        (f"set default=0\n{OURS}{IF_SUPPORTED}{THEIRS}", image, {}, None),
        (f"default=theirs\n{OURS}{THEIRS}", live, {}, "default_entry_custom"),
        (f"if [ -f /rt ]; then set default=theirs; fi\n{OURS}{THEIRS}", live, {}, "default_entry_unknown"),
        (f"if [ -f /rt ]; then set default=theirs; fi\nset default=0\n{OURS}{THEIRS}", live, {}, None),
        (f'if [ "$a" ]; then true; elif [ -z "$a" ]; then default=1; fi\n{THEIRS}{OURS}', live, {}, None),
        (
            f"load_env -f /site.env\n{OURS}{THEIRS}",
            live,
            {"boot/site.env": BLOCK.format("default=1")},
            "default_entry_custom",
        ),
        (f"load_env -f /site.env extra\n{OURS}{THEIRS}", live, {"boot/site.env": BLOCK.format("default=1")}, None),
        (
            f"if [ -f $prefix/site.env ]; then load_env -f $prefix/site.env; fi\n{OURS}",
            live,
            {"boot/grub/site.env": BLOCK.format("extra=clocksource=hpet")},
            "argument_not_editable",
        ),
        (OURS.replace("  linux", "  set extra=clocksource=hpet\n  linux"), live, {}, "argument_not_editable"),
    ],
)
def test_default_is_resolved_as_grub_does(menu, target, files, code, tmp_path):
    host = Host(tmp_path)
    write(host.root, {host.menu: menu, **files})
    if code:
        assert refusal_of(host.root, lambda: edit_arguments(target(host.root), TSC, [])).code == code
    else:
        assert edit_arguments(target(host.root), TSC, []).after == ["root=/dev/vda1", "ro", *TSC]


@pytest.mark.parametrize(("old", "new"), [("cccc-0007", "AAAA-0001"), ("UUID=aaaa-0001 /", "LABEL=system /")])
def test_redirect_of_an_image_that_fstab_does_not_contradict(old, new, tmp_path):
    root = unpack("debian-image-redirect-names-another-file-system", tmp_path)
    replace(root / ("etc/fstab" if "UUID" in old else "efi/EFI/debian/grub.cfg"), old, new)
    assert set(TSC) <= set(edit_arguments(image(root), TSC, []).after)
