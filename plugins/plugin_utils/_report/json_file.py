"""report.json: writing it, and reading earlier ones back."""

import io
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict

from ...module_utils._errors import TimekeepingError
from ...module_utils._storage.record import WrongShape
from .host import Host
from .json_stream import JsonStream, NonFiniteNumber
from .model import Baseline, Report
from .records import Record

SCHEMA = 1

_encode = json.JSONEncoder(default=str, separators=(",", ":")).encode


class UnusableReport(Exception):
    """Its text completes the sentence "The file ..."."""


def render(report: Report) -> Iterator[str]:
    """Each host is one line, which grep and diff can work with, and which is far quicker to write than indents."""
    baseline = report.baseline and {"path": report.baseline.path, "generated_at": report.baseline.generated_at}
    head = {
        "schema": SCHEMA,
        "generated_at": report.generated_at,
        "summary": report.summary,
        "rollout": report.rollout,
        "baseline": baseline,
        "changes": report.changes,
        "totals": [asdict(breakdown) for breakdown in report.breakdowns],
        "concentrations": [asdict(concentration) for concentration in report.concentrations],
    }
    yield "{\n"
    yield from (f"  {_encode(key)}: {_encode(value)},\n" for key, value in head.items())
    yield '  "hosts": {'
    for number, host in enumerate(sorted(report.hosts, key=lambda host: host.name)):
        yield f"{',' if number else ''}\n    {_encode(host.name)}: {_encode(host.entry())}"
    yield "\n  }\n}\n"


def load(path: str, role: str, keep: Callable[[Host], Host] = lambda host: host) -> Baseline:
    """`role` says in a refusal what the file was given as. `keep` shrinks each host as it is read."""
    try:
        with open(path, "rb") as file:
            encoding = json.detect_encoding(file.peek(4)[:4])
            return _read(path, JsonStream(io.TextIOWrapper(file, encoding)), keep)
    except OSError as error:
        raise _bad_report(role, path, f"cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError):
        raise _bad_report(role, path, "is not a report: it is not JSON, or it is cut short") from None
    except UnusableReport as error:
        raise _bad_report(role, path, str(error)) from None


def _bad_report(role: str, path: str, why: str) -> TimekeepingError:
    return TimekeepingError(f"The {role} {path} {why}. Name a report.json that an audit wrote.", "bad_report")


def merge(hosts: Iterable[Host]) -> list[Host]:
    """One entry a host: the latest audit, and of two as late, the one given last."""
    return list({host.name: host for host in sorted(hosts, key=lambda host: host.audited_at or "")}.values())


def _read(path: str, stream: JsonStream, keep: Callable[[Host], Host]) -> Baseline:
    """A tool such as jq may have put the schema last, so damage is judged only at the end."""
    head: Record = {}
    hosts: dict[str, Host] | None = None
    undated, damage, place = [], None, "its top level"
    try:
        if stream.peek() != "{":
            stream.value()
            raise UnusableReport("is not a report: it names no schema")
        for key in stream.members():
            place = key
            if key != "hosts" or stream.peek() != "{":
                head[key] = stream.value()
                continue
            hosts = {}
            for name in stream.members():
                place = f"hosts[{name!r}]"
                entry = stream.value()
                try:
                    hosts[name] = keep(Host.from_entry(name, entry))
                except WrongShape as error:
                    damage = damage or place + error.where
                else:
                    undated += [] if "audited_at" in entry else [hosts[name]]
    except NonFiniteNumber as error:
        raise UnusableReport(f"is damaged at {place}: {error} is not a finite number") from None
    if stream.peek():
        raise ValueError("Text follows the report.")

    if "schema" not in head:
        raise UnusableReport("is not a report: it names no schema")
    if head["schema"] != SCHEMA:
        raise UnusableReport(f"has schema {head['schema']!r}, and this version reads only schema {SCHEMA}")
    if hosts is None:
        raise UnusableReport("is not a report: it has no hosts")
    if damage:
        raise UnusableReport(f"is damaged at {damage}")
    generated_at = head.get("generated_at") if isinstance(head.get("generated_at"), str) else None
    for host in undated:
        host.audited_at = generated_at
    return Baseline(path, generated_at, list(hosts.values()))
