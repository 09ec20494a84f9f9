"""report.json: writing it, and reading earlier ones back."""

import io
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from ...module_utils._display.text import TIME_FORMAT
from ...module_utils._errors import TimekeepingError
from ...module_utils._storage.record import WrongShape, typed
from .cleaning import Cleaner
from .commands import Invocation
from .dating import as_time, time_of_stored
from .host import Host
from .json_stream import JsonStream, NonFiniteNumber
from .model import Baseline, Report
from .records import Record, Rollout, read_facts
from .runs import kind_of

SCHEMA = 1

encode = json.JSONEncoder(default=str, separators=(",", ":")).encode


class UnusableReport(Exception):
    """Its text completes the sentence "The file ..."."""


class Source(NamedTuple):
    """The file that is being read. It names and dates a record that cannot do so itself."""

    name: str
    written_at: str


def render(report: Report) -> Iterator[str]:
    """Each host is one line, which grep and diff can work with, and which is far quicker to write than indents."""
    baseline = report.baseline and {"path": report.baseline.path, "generated_at": report.baseline.generated_at}
    head = {
        "schema": SCHEMA,
        "generated_at": report.generated_at,
        "run": report.run,
        "summary": report.summary,
        "rollout": report.rollout,
        "baseline": baseline,
        "changes": report.changes,
        "totals": [asdict(breakdown) for breakdown in report.breakdowns],
        "concentrations": [asdict(concentration) for concentration in report.concentrations],
        **report.as_written,
    }
    return _document(head, report.hosts)


def render_baseline(baseline: Baseline) -> Iterator[str]:
    """Only what `load` needs."""
    return _document({"schema": SCHEMA, "generated_at": baseline.generated_at, "run": ""}, baseline.hosts)


def _document(head: Record, hosts: Iterable[Host]) -> Iterator[str]:
    yield "{\n"
    yield from (f"  {encode(key)}: {encode(value)},\n" for key, value in head.items())
    yield '  "hosts": {'
    for number, host in enumerate(sorted(hosts, key=lambda host: host.name)):
        yield f"{',' if number else ''}\n    {encode(host.name)}: {encode(host.entry())}"
    yield "\n  }\n}\n"


def load(path: str, role: str, keep: Callable[[Host], Host] = lambda host: host) -> Baseline:
    """`role` says in a refusal what the file was given as. `keep` shrinks each host as it is read."""
    head, hosts = _load(path, role, keep, Cleaner())
    return Baseline(path, _time_of(head), hosts)


def reopen(path: str, invocation: Invocation, keep: Callable[[Host], Host]) -> Report:
    """A report that can be written again. It has `as_written` if it is an earlier release's, and must be.

    One of releases 1.0.0 and 1.1.0 has no `run`.
    """
    cleaner = Cleaner()
    head, hosts = _load(path, "report", keep, cleaner)
    generated_at = _time_of(head) or ""
    rollout = head.get("rollout")
    try:
        datetime.strptime(generated_at, TIME_FORMAT)
        if rollout is not None:
            typed(Rollout, rollout)
    except (ValueError, WrongShape):
        raise _bad_report("report", path, "is damaged") from None
    run = head["run"] if kind_of(head.get("run")) else ""
    if run and not cleaner.has_hidden:
        return Report(hosts, generated_at, invocation, rollout, run=run)
    compared: Record = {key: head[key] for key in ("summary", "baseline", "changes") if key in head}
    rollout = rollout and cleaner.clean_rollout(rollout)
    return Report(hosts, generated_at, invocation, rollout, run=run, as_written=compared)


def merge(hosts: Iterable[Host]) -> list[Host]:
    """One entry a host: the latest audit, and of two as late, the one given last."""
    return list({host.name: host for host in sorted(hosts, key=lambda host: host.audited_at or "")}.values())


def read(path: str, take: Callable[[Record, str, Any], None]) -> Record:
    """Returns all but the hosts. `take` gets what was read so far, and each host's name and entry.

    Raises UnusableReport, also where `take` raises WrongShape.
    """
    try:
        with open(path, "rb") as file:
            encoding = json.detect_encoding(file.peek(4)[:4])
            written_at = as_time(min(os.fstat(file.fileno()).st_mtime, time.time()))
            return _read(JsonStream(io.TextIOWrapper(file, encoding)), take, Source(Path(path).stem, written_at))
    except OSError as error:
        raise UnusableReport(f"cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError):
        raise UnusableReport("is not a report: it is not JSON, or it is cut short") from None


def _load(path: str, role: str, keep: Callable[[Host], Host], cleaner: Cleaner) -> tuple[Record, list[Host]]:
    hosts: dict[str, Host] = {}
    undated = []

    def take(head: Record, name: str, entry: Any) -> None:
        host = Host.from_entry(name, entry)
        cleaner.clean_host(host)
        hosts[name] = keep(host)
        if "audited_at" not in entry:
            undated.append(hosts[name])

    try:
        head = read(path, take)
    except UnusableReport as error:
        raise _bad_report(role, path, str(error)) from None
    for host in undated:
        host.audited_at = _time_of(head)
    _date_again(hosts.values(), _time_of(head))
    return head, list(hosts.values())


def _date_again(hosts: Iterable[Host], generated_at: str | None) -> None:
    """Release 2.0.0 dated a node's record by the node's clock, and so at times later than the report that holds it."""
    for host in hosts:
        if generated_at and host.facts and (host.audited_at or "") > generated_at:
            host.audited_at = time_of_stored(host.facts, generated_at)


def _time_of(head: Record) -> str | None:
    return head["generated_at"] if isinstance(head.get("generated_at"), str) else None


def _bad_report(role: str, path: str, why: str) -> TimekeepingError:
    return TimekeepingError(f"The {role} {path} {why}. Name a report.json that an audit wrote.", "bad_report")


def _read(stream: JsonStream, take: Callable[[Record, str, Any], None], source: Source) -> Record:
    """A tool such as jq may have put the schema last, so damage is judged only at the end."""
    head: Record = {}
    has_hosts = False
    damage = None
    place = "its top level"
    try:
        if stream.peek() != "{":
            stream.value()
            raise UnusableReport("is not a report: it names no schema")
        for key in stream.members():
            place = key
            if key != "hosts" or stream.peek() != "{":
                head[key] = stream.value()
                continue
            has_hosts = True
            for name in stream.members():
                place = f"hosts[{name!r}]"
                try:
                    take(head, name, stream.value())
                except WrongShape as error:
                    damage = damage or place + error.where
        if head.keys() >= {"verdict", "platform"}:
            return _read_records(head, stream, take, source)
    except NonFiniteNumber as error:
        raise UnusableReport(f"is damaged at {place}: {error} is not a finite number") from None
    if stream.peek():
        raise ValueError("Text follows the report.")

    if "schema" not in head:
        raise UnusableReport("is not a report: it names no schema")
    if head["schema"] != SCHEMA:
        raise UnusableReport(f"has schema {head['schema']!r}, and this version reads only schema {SCHEMA}")
    if not has_hosts:
        raise UnusableReport("is not a report: it has no hosts")
    if damage:
        raise UnusableReport(f"is damaged at {damage}")
    return head


def _read_records(
    first: Record, stream: JsonStream, take: Callable[[Record, str, Any], None], source: Source
) -> Record:
    """What `timekeeping check --json` prints, or a guard serves: one host, or several, one after another."""
    head = {"schema": SCHEMA}
    record = first
    number = 1
    while True:
        try:
            facts = typed(dict, record)
            name = typed(str, facts.pop("name", None) or (source.name if number == 1 else None))
            audited_at = time_of_stored(read_facts(facts), source.written_at)
            take(head, name, {"status": "ok", "facts": facts, "audited_at": audited_at})
        except WrongShape as error:
            raise UnusableReport(f"is damaged at its record {number}{error.where}") from None
        if not stream.peek():
            return head
        record = stream.value()
        number = number + 1
