"""Helpers for the tests that edit a guest's boot files."""

import io
import tarfile

from tests.support.controller import REPOSITORY

# Lets a script in the guest import the collection's module_utils, and interrupt them where Ansible could not.
PYTHON = "PYTHONPATH=/var/tmp python3"


def kernel_args(ansible, guest, *options, **arguments):
    return ansible.module("kernel_args", arguments, *options, host=guest.variables)


def running_words(guest):
    return [word for word in guest.ssh("cat /proc/cmdline").split() if not word.startswith(("BOOT_IMAGE=", "initrd="))]


def copy_module_utils(guest):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for path in (REPOSITORY / "plugins/module_utils").rglob("*.py"):
            tar.add(path, path.relative_to(REPOSITORY / "plugins"))
    guest.ssh("tar -x -C /var/tmp", stdin=archive.getvalue())
