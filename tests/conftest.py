"""Test tiers, and the fixtures that run Ansible."""

import os
from collections import Counter

import pytest

from tests.support.controller import Ansible

LEFT_OUT = pytest.StashKey[Counter]()
TIERS = {
    "system": "need system packages, other Pythons or QEMU guests: add --system",
    "slow": "are the slowest guest scenarios: add --slow",
}


def pytest_addoption(parser):
    parser.addoption("--system", action="store_true", help="add the tests that need system packages")
    parser.addoption("--slow", action="store_true", help="add those, and the slowest guest scenarios")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    wanted = {None, *(TIERS if config.option.slow else ["system"] if config.option.system else [])}
    tiers = {item: next((tier for tier in reversed(TIERS) if item.get_closest_marker(tier)), None) for item in items}
    left_out = [item for item in items if tiers[item] not in wanted]
    config.stash[LEFT_OUT] = Counter(tiers[item] for item in left_out)
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if tiers[item] in wanted]


def pytest_terminal_summary(terminalreporter, config):
    for tier, count in config.stash.get(LEFT_OUT, {}).items():
        terminalreporter.write_line(f"Left out {count} tests that {TIERS[tier]}")


def fail_skip_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI must run every test that it selects. {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_skip_in_ci((yield))


@pytest.fixture
def ansible(tmp_path):
    """The pinned ansible-core, working in the test's own directory."""
    return Ansible(tmp_path)


@pytest.fixture(
    params=[
        "pinned",
        pytest.param("oldest", marks=pytest.mark.system),
        pytest.param("newest", marks=pytest.mark.system),
    ]
)
def each_ansible(request, tmp_path):
    """The same, and in the system tier also the oldest and the newest supported core."""
    return Ansible(tmp_path, core=request.param)
