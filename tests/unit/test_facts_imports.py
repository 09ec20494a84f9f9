"""A target receives every file that a module can import, and compiles each one that it does import."""

import ast
from pathlib import Path

UTILS = Path(__file__).resolve().parents[2] / "plugins/module_utils"
ONLY_FOR_SAVED_HOSTS = {"saved", "saved_log", "archive", "supportconfig", "log_text"}
ONLY_FOR_FAULTS = {"log_scan", "log_faults", "journal", "tuned", "wording", "faults", "demotion", "wrong_time"}


def imported_by(path, lazily, found):
    tree = ast.parse(path.read_text())
    for node in ast.walk(tree) if lazily else tree.body:
        if isinstance(node, ast.ImportFrom) and node.level and node.module:
            target = path.parents[node.level - 1].joinpath(*node.module.split(".")).with_suffix(".py")
            if target.exists() and target not in found:
                found.add(target)
                imported_by(target, lazily, found)
    return found


def names(lazily):
    found = imported_by(UTILS.parent / "modules/clocksource_facts.py", lazily, set())
    return {path.stem for path in found if path.parent.name in ("_host", "_diagnosis")}


def test_the_readers_of_saved_hosts_are_never_shipped_with_the_facts():
    assert all((UTILS / "_host" / f"{name}.py").exists() for name in ONLY_FOR_SAVED_HOSTS)
    assert names(lazily=True) & ONLY_FOR_SAVED_HOSTS == set()


def test_what_only_a_fault_needs_is_imported_late():
    assert names(lazily=True) - names(lazily=False) >= ONLY_FOR_FAULTS
