"""What can be checked of docs/security.md without a guest. tests/lab/test_security.py compares it with strace."""

import hashlib
import re
import subprocess

from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import Guard
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.builds import LIBRARIES
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.native import unpack
from ansible_collections.timekeeping.linux.plugins.module_utils._units.guard_unit_text import service_text

from tests.support.controller import COLLECTIONS, REPOSITORY
from tests.support.security_page import GUARD, PAGE, TOOL, entries

TEXT = PAGE.read_text()


def test_every_module_has_its_entry():
    modules = {path.stem for path in (REPOSITORY / "plugins/modules").glob("*.py")}
    assert entries(TEXT).keys() == modules | {TOOL, GUARD}


def test_every_module_that_loads_native_code_has_the_option():
    page = entries(TEXT)
    loading = {name for name in page if any(claim.pattern == "memfd_create" for claim in page[name].claims["calls"])}
    assert len(loading) > 2
    for name in loading - {TOOL, GUARD, "clocksource_engine"}:  # which has the role's variable
        assert '"native_code": {' in (REPOSITORY / f"plugins/modules/{name}.py").read_text()


def test_the_hashes_are_those_of_the_builds_and_the_command_prints_them():
    hashes = "".join(f"{hashlib.sha256(unpack(name)).hexdigest()}  {name}\n" for name in LIBRARIES)
    assert f"```\n{hashes}```" in TEXT
    command = re.search(r"(?s)```sh\n(python3 - <<.*?)```", TEXT)[1]
    installed = COLLECTIONS / "ansible_collections/timekeeping/linux"
    assert subprocess.check_output(["sh", "-c", command], cwd=installed, text=True) == hashes


def test_the_hardening_is_that_of_the_unit():
    unit = service_text(Guard(), "/usr/bin/python3", has_weight=False)
    assert f"```ini\n{unit[unit.index('ProtectSystem') : unit.index('[Install]') - 1]}```" in TEXT
