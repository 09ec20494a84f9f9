"""The documentation, held against the code."""

import importlib
import json
import re
import subprocess
import sys

import pytest

from tests.support.controller import REPOSITORY, Ansible

MODULES = sorted(path.stem for path in (REPOSITORY / "plugins/modules").glob("*.py"))
PAGES = [REPOSITORY / "README.md", *REPOSITORY.glob("roles/*/README.md"), *sorted((REPOSITORY / "docs").glob("*.md"))]


@pytest.fixture(scope="module")
def documented(tmp_path_factory):
    ansible = Ansible(tmp_path_factory.mktemp("doc"))
    ansible.environment["PYTHONWARNINGS"] = "ignore"
    return json.loads(ansible.command("ansible-doc", "--json", *(f"timekeeping.linux.{m}" for m in MODULES)).output)


def shape(options, nested):
    return {
        name: {
            "type": option.get("type", "str"),
            "required": option.get("required", False),
            **{key: option.get(key) for key in ("default", "elements")},
            "choices": sorted(option.get("choices") or []),
            "nested": shape(option.get(nested) or {}, nested),
        }
        for name, option in options.items()
    }


@pytest.mark.parametrize("name", MODULES)
def test_the_options_are_documented_as_they_are_specified(name, documented):
    kind = "action" if name in ("clocksource_engine", "clocksource_rollout") else "modules"
    module = importlib.import_module(f"ansible_collections.timekeeping.linux.plugins.{kind}.{name}")
    options = documented[f"timekeeping.linux.{name}"]["doc"].get("options") or {}
    assert shape(options, "suboptions") == shape(module.ARGUMENT_SPEC, "options")


def test_every_fact_is_documented(documented, ansible):
    returned = documented["timekeeping.linux.clocksource_facts"]["return"]["ansible_facts"]["contains"]
    facts = ansible.module("clocksource_facts")["ansible_facts"]
    assert facts["ansible_clocksource"].keys() == returned["ansible_clocksource"]["contains"].keys()


def test_the_reference_is_up_to_date(tmp_path):
    subprocess.run([sys.executable, REPOSITORY / "scripts/write_reference.py", tmp_path / "reference.md"], check=True)
    expected = (tmp_path / "reference.md").read_text()
    assert (REPOSITORY / "docs/reference.md").read_text() == expected, "run scripts/write_reference.py"


def test_every_finding_has_its_row():
    source = "".join(path.read_text() for path in (REPOSITORY / "plugins/module_utils/_diagnosis").glob("*.py"))
    codes = set(re.findall(r'(?:Finding\(\s*|Row\(|yield )"(\w+)"', source))
    page = (REPOSITORY / "docs/findings.md").read_text()
    assert len(codes) > 20
    assert [code for code in codes if f"| `{code}` |" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text()):
        name, __, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)$", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
