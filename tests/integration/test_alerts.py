"""The Prometheus rules."""

import re
import shutil
import subprocess

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.terms import SLOW_SOURCES

from tests.support.controller import REPOSITORY

RULES = REPOSITORY / "docs" / "prometheus"


def test_the_alert_and_the_audit_agree_on_the_slow_sources():
    [listed] = re.findall(r'clocksource=~"(.*)"', (RULES / "clocksource.rules.yml").read_text())
    assert set(listed.split("|")) == set(SLOW_SOURCES)


@pytest.mark.system
def test_the_rules_pass_their_promtool_test():
    if not shutil.which("promtool"):
        pytest.skip("promtool is not on PATH: run scripts/install-system")
    command = ["promtool", "test", "rules", RULES / "clocksource.test.yml"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
