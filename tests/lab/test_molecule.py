"""Runs each of the role's molecule scenarios in guests of its own."""

import pytest

from tests.lab.lab import OWNER_VARIABLE
from tests.lab.tools import REPOSITORY

ROLE = REPOSITORY / "roles" / "clocksource"
SCENARIOS = sorted(path.parent.name for path in ROLE.glob("molecule/*/molecule.yml"))
IN_CI = {"default", "persist", "skewed"}
QUICK = (pytest.mark.system, pytest.mark.alone)


@pytest.mark.parametrize(
    "scenario",
    [pytest.param(name, marks=QUICK if name in IN_CI else pytest.mark.slow) for name in SCENARIOS],
)
def test_scenario(scenario, lab, ansible):
    ansible.environment |= {
        # The guests live in molecule's directory, so the fixture ends them whatever becomes of molecule.
        "MOLECULE_EPHEMERAL_DIRECTORY": str(lab.directory),
        OWNER_VARIABLE: str(lab.owner),
        "MOLECULE_COMMAND_BORDERS": "false",
        "NO_COLOR": "1",
        "PATH": f"{ansible.bin}:{ansible.environment['PATH']}",
    }
    ansible.directory = ROLE
    base_config = REPOSITORY / ".config" / "molecule" / "config.yml"

    run = ansible.command("molecule", "--base-config", base_config, "test", "--scenario-name", scenario, timeout=2400)

    print(run.output)
    assert run.code == 0
    assert "no hosts matched" not in run.output
