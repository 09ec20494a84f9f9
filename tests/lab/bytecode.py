"""Fills the cache of bytecode that a guest's sitecustomize.py reads, since compiling here is far quicker."""

import functools
import hashlib
import io
import marshal
import sys
import tarfile
from pathlib import Path

import ansible.module_utils

from tests.lab.tools import REPOSITORY

GUEST_PYTHON = (3, 11)
ROOT_ID, UNPRIVILEGED_ID = 0, 1000


def shipped_sources():
    ansibles = Path(ansible.module_utils.__file__).parent
    return [
        *(path for path in ansibles.rglob("*.py") if "facts" not in path.relative_to(ansibles).parts),
        *(path for name in ("module_utils", "modules") for path in (REPOSITORY / "plugins" / name).rglob("*.py")),
    ]


@functools.cache
def bytecode_archive():
    """A tar file for /var/tmp. Each name holds the hash of a source, so no entry can be out of date."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for source in {path.read_bytes() for path in shipped_sources()}:
            code = marshal.dumps(compile(source, "", "exec", dont_inherit=True))
            digest = hashlib.md5(source).hexdigest()
            file, link = (tarfile.TarInfo(f"bytecode-{user}-{digest}") for user in (ROOT_ID, UNPRIVILEGED_ID))
            file.size, link.type, link.linkname = len(code), tarfile.LNKTYPE, file.name
            tar.addfile(file, io.BytesIO(code))
            tar.addfile(link)
    return archive.getvalue()


def send_bytecode(guest):
    """Under another Python, the guest compiles for itself."""
    if sys.version_info[:2] == GUEST_PYTHON:
        guest.ssh("tar --extract --touch --no-same-owner --directory /var/tmp", stdin=bytecode_archive())
