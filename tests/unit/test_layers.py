"""Each folder imports only from those below it, and a host imports only what its run needs."""

import ast
import json
import subprocess
import sys

import pytest

from tests.support.controller import REPOSITORY

MODULE_UTILS = REPOSITORY / "plugins/module_utils"
# From the bottom up. A name may import those of earlier rows, and none of its own row.
LAYERS = [
    {"_codes"},
    {"_errors", "_plain", "_root", "_version", "_front_end"},
    {"_limits", "_storage", "_module"},
    {"_host", "_process", "_bundle"},
    {"_rules", "_boot", "_daemons"},
    {"_units"},
    {"_record"},
    {"_diagnosis"},
    {"_display"},
    {"_measure"},
    {"_logs", "_trace"},
    {"_observe"},
    {"_saved", "_change"},
    {"_compare", "_guard"},
    {"_tool"},
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names}


def imports():
    """The importing file, its folder, and the folder that it imports from."""
    for path in sorted(MODULE_UTILS.rglob("*.py")):
        parts = path.relative_to(MODULE_UTILS).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                origin = [*parts[: -node.level], *(node.module or node.names[0].name).split(".")]
                yield "/".join(parts), parts[0], origin[0]


def test_each_folder_imports_only_from_those_below_it():
    assert {folder for __, *folders in imports() for folder in folders} == set(LEVELS)
    assert [(file, other) for file, own, other in imports() if other != own and LEVELS[other] >= LEVELS[own]] == []


def imported_by(statements, *arguments):
    """The names below module_utils that a fresh Python has imported after these statements."""
    report = "print(json.dumps([name.partition('module_utils.')[2] for name in sys.modules]))"
    script = f"import json, sys\n{statements}\n{report}"
    paths = {"PYTHONPATH": f"{REPOSITORY}:{REPOSITORY}/.venv/collections"}
    output = subprocess.check_output([sys.executable, "-c", script, *map(str, arguments)], env=paths)
    return set(filter(None, json.loads(output.splitlines()[-1])))


@pytest.mark.parametrize(
    ("module", "options", "unneeded"),
    [
        ("facts", {}, ("_measure.warp", "_measure.checks", "_daemons", "_change", "_saved")),
        (
            "engine",
            {"phase": "plan", "run": {"settings": {"runtime": True}}, "_ansible_check_mode": True},
            ("_boot", "_bundle", "_tool", "_units.guard_service", "_change.advance", "_saved"),
        ),
    ],
)
def test_a_run_that_changes_nothing_imports_little(tmp_path, module, options, unneeded):
    (tmp_path / "arguments").write_text(json.dumps({"ANSIBLE_MODULE_ARGS": options}))
    name = f"ansible_collections.timekeeping.linux.plugins.modules.clocksource_{module}"
    run = f"import contextlib, {name} as module\nwith contextlib.suppress(SystemExit): module.main()"
    imported = imported_by(run, tmp_path / "arguments")
    assert "_observe.live" in imported
    assert [name for name in imported if name.startswith(unneeded)] == []
