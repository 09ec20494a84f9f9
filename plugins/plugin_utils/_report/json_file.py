"""report.json: writing it, and reading earlier ones back."""

import json
from collections.abc import Iterable

from ...module_utils._errors import TimekeepingError
from .host import Host
from .model import Baseline, Report
from .shape import HOST, misfit

SCHEMA = 1


def render(report: Report) -> str:
    """Each host is one line, which grep and diff can work with, and which is far quicker to write than indents."""
    baseline = report.baseline and {"path": report.baseline.path, "generated_at": report.baseline.generated_at}
    head = {
        "schema": SCHEMA,
        "generated_at": report.generated_at,
        "summary": report.summary,
        "rollout": report.rollout,
        "baseline": baseline,
        "changes": report.changes,
    }
    encode = json.JSONEncoder(default=str, separators=(",", ":")).encode
    fields = "".join(f"  {encode(key)}: {encode(value)},\n" for key, value in head.items())
    by_name = sorted(report.hosts, key=lambda host: host.name)
    hosts = ",\n".join(f"    {encode(host.name)}: {encode(host.entry())}" for host in by_name)
    return f'{{\n{fields}  "hosts": {{\n{hosts}\n  }}\n}}\n'


def load(path: str, role: str) -> Baseline:
    """An earlier report. `role` says in a refusal what the file was given as."""

    def refusal(why: str) -> TimekeepingError:
        return TimekeepingError(f"The {role} {path} {why}. Name a report.json that an audit wrote.", "bad_report")

    try:
        with open(path, "rb") as file:
            document = json.load(file, parse_constant=lambda _: None)
    except OSError as error:
        raise refusal(f"cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError):
        raise refusal("is no report: it is not JSON") from None

    if not isinstance(document, dict) or "schema" not in document:
        raise refusal("is no report: it names no schema")
    if document["schema"] != SCHEMA:
        raise refusal(f"has schema {document['schema']!r}, and this version reads only schema {SCHEMA}")
    if not isinstance(document.get("hosts"), dict):
        raise refusal("is no report: it has no hosts")

    generated_at = document.get("generated_at") if isinstance(document.get("generated_at"), str) else None
    hosts = []
    for name, entry in document["hosts"].items():
        where = misfit(entry, HOST, f"hosts[{name!r}]")
        if not where and entry["status"] == "ok" and not entry.get("facts"):
            where = f"hosts[{name!r}].facts"
        if where:
            raise refusal(f"is damaged at {where}")
        hosts.append(Host.from_entry(name, {"audited_at": generated_at, **entry}))
    return Baseline(path, generated_at, hosts)


def merge(hosts: Iterable[Host]) -> list[Host]:
    """One entry a host: the latest audit, and of two as late, the one given last."""
    return list({host.name: host for host in sorted(hosts, key=lambda host: host.audited_at or "")}.values())
