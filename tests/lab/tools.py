"""Runs the system programs that the lab is made with."""

import os
import shutil
import subprocess
from pathlib import Path

from tests.lab.errors import LabError

REPOSITORY = Path(__file__).resolve().parents[2]
NEEDED = [
    *("qemu-system-x86_64", "qemu-system-aarch64", "qemu-img", "ssh", "ssh-keygen", "gcc"),
    *("apt-get", "mmdebstrap", "sfdisk", "mke2fs", "mkfs.fat", "mcopy", "cpio", "depmod"),
]


def missing_tools():
    return [name for name in NEEDED if not shutil.which(name)]


def run(*command, stdin="", timeout=1800, cwd=None):
    """The command's output; a failure raises with all that it printed."""
    words = [os.fspath(word) for word in command]
    done = subprocess.run(
        words, input=stdin, capture_output=True, text=True, errors="replace", timeout=timeout, cwd=cwd, check=False
    )
    if done.returncode != 0:
        raise LabError(f"{words[0]} exited with {done.returncode}:\n{done.stdout[-4000:]}{done.stderr[-4000:]}")
    return done.stdout
