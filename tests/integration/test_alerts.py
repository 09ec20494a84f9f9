"""The Prometheus rules."""

import re
import shutil
import subprocess

import pytest
import yaml
from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.observed_host import SLOW_SOURCES

from tests.support.controller import REPOSITORY

RULES = REPOSITORY / "docs" / "prometheus"


def test_the_alert_and_the_audit_agree_on_the_slow_sources():
    [listed] = re.findall(r'clocksource=~"(.*)"', (RULES / "clocksource.rules.yml").read_text())
    assert set(listed.split("|")) == set(SLOW_SOURCES)


def test_each_alert_names_its_entry_in_the_runbook():
    groups = yaml.safe_load((RULES / "clocksource.rules.yml").read_text())["groups"]
    named = {rule["alert"]: rule["annotations"]["runbook"] for group in groups for rule in group["rules"]}
    entries = re.findall(r"(?m)^### (\w+)$", (REPOSITORY / "docs/runbook.md").read_text())
    assert named == {entry: f"docs/runbook.md#{entry.lower()}" for entry in entries}


@pytest.mark.system
def test_the_rules_pass_their_promtool_test():
    if not shutil.which("promtool"):
        pytest.skip("promtool is not on PATH: run scripts/install-system")
    command = ["promtool", "test", "rules", RULES / "clocksource.test.yml"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
