"""The documentation, held against the code."""

import importlib
import json
import re
import subprocess
import sys

import pytest
import yaml
from ansible_collections.timekeeping.linux.plugins.module_utils._codes import SECTIONS, Code, FindingCode
from ansible_collections.timekeeping.linux.plugins.plugin_utils._rollout.recorded import OWN_DEFAULTS

from tests.support.controller import REPOSITORY, Ansible

MODULES = sorted(path.stem for path in (REPOSITORY / "plugins/modules").glob("*.py"))
PAGES = sorted(
    page
    for top in ("*.md", "docs/**/*.md", "roles/*/*.md", "tests/*.md", "plugins/**/*.md")
    for page in REPOSITORY.glob(top)
)
NOT_VARIABLES = {"clocksource_result", "clocksource_summary"}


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
    subprocess.run([sys.executable, REPOSITORY / "scripts/write_reference.py", tmp_path], check=True)
    for name in ("options.md", "codes.md"):
        expected = (tmp_path / name).read_text()
        assert (REPOSITORY / "docs/reference" / name).read_text() == expected, "run scripts/write_reference.py"


def test_the_reference_has_every_variable_that_the_product_or_the_docs_name():
    kinds = (".py", ".yml", ".j2", ".md")
    files = [p for top in ("plugins", "playbooks", "roles/clocksource/tasks") for p in (REPOSITORY / top).rglob("*")]
    text = "".join(path.read_text() for path in [*files, *PAGES] if path.suffix in kinds)
    named = set(re.findall(r"(?<![\w./])clocksource_[a-z_]*[a-z]\b", text)) - NOT_VARIABLES
    listed = set(re.findall(r"(?m)^\| `(clocksource_\w+)` \|", (REPOSITORY / "docs/reference/options.md").read_text()))
    assert listed <= named
    assert named - listed - set(MODULES) == set()


def test_the_documented_defaults_of_the_playbooks_are_the_real_ones():
    documented = yaml.safe_load((REPOSITORY / "meta/variables.yml").read_text())
    defaults = {name: entry.get("default", "") for group in documented.values() for name, entry in group.items()}
    playbooks = "".join(path.read_text() for path in (REPOSITORY / "playbooks").rglob("*.yml"))
    playbooks = playbooks.replace("clocksource_native_code | default(true)", "true")  # another default follows it
    used = [(name, yaml.safe_load(value)) for name, value in re.findall(r"(\w+) \| default\(([^)]*)\)", playbooks)]
    real = [(name, value) for name, value in (*used, *OWN_DEFAULTS.items()) if name in defaults]
    assert len(real) >= 14
    assert [(name, value) for name, value in real if defaults[name] != value] == []


@pytest.mark.parametrize("registry", [Code, FindingCode])
def test_each_registered_code_is_named_as_it_is_spelled(registry):
    codes = {name: code for name, code in vars(registry).items() if name.isupper()}
    assert len(codes) > 40
    assert {name: code for name, code in codes.items() if code != name.lower()} == {}


def test_the_rules_name_every_finding_that_gives_the_advice():
    rules = (REPOSITORY / "docs/reference/findings.md").read_text()
    leading = [row.code for section in SECTIONS for row in section.rows if row.severity.startswith("critical")]
    assert len(leading) > 10
    assert [code for code in leading if f"`{code}`" not in rules] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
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
