"""Writes report.json, and reads earlier ones back."""

import io
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from ...module_utils._codes import Code
from ...module_utils._display.text import TIME_FORMAT
from ...module_utils._errors import TimekeepingError
from ...module_utils._storage.record import WrongShape, typed
from .cleaning import Cleaner
from .commands import Invocation
from .dating import as_time, time_of_stored
from .host import ReportHost
from .json_stream import JsonStream, NonFiniteNumber
from .model import Baseline, Report
from .records import Record, Rollout, read_facts
from .runs import kind_of

SCHEMA = 1

encode = json.JSONEncoder(default=str, separators=(",", ":")).encode


class UnusableReport(Exception):
    """A file cannot be used as a report. The message completes the sentence "The file ..."."""


class SourceFile(NamedTuple):
    """The file that is being read. A record that lacks a host name or a trusted time gets the file's."""

    name: str
    written_at: str


def render(report: Report) -> Iterator[str]:
    """Yields the text of report.json in pieces.

    Each host is one line, which suits grep and diff, and is far quicker to write than indented JSON.
    """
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
    """Yields the text of a report.json that has only what `load` needs."""
    return _document({"schema": SCHEMA, "generated_at": baseline.generated_at, "run": ""}, baseline.hosts)


def _document(head: Record, hosts: Iterable[ReportHost]) -> Iterator[str]:
    yield "{\n"
    yield from (f"  {encode(key)}: {encode(value)},\n" for key, value in head.items())
    yield '  "hosts": {'
    for number, host in enumerate(sorted(hosts, key=lambda host: host.name)):
        yield f"{',' if number else ''}\n    {encode(host.name)}: {encode(host.entry())}"
    yield "\n  }\n}\n"


def load(path: str, role: str, shrink_host: Callable[[ReportHost], ReportHost] = lambda host: host) -> Baseline:
    """Returns the report at `path` as a baseline.

    `role` is what an error calls the file, such as "baseline". `shrink_host` shrinks each host as it is read.
    """
    head, hosts = _load(path, role, shrink_host, Cleaner())
    return Baseline(path, _time_of(head), hosts)


def reopen(path: str, invocation: Invocation, shrink_host: Callable[[ReportHost], ReportHost]) -> Report:
    """Returns the stored report at `path` in a form that can be written again.

    If the result has `as_written`, an earlier release wrote the report, and the caller must rewrite it. A report of
    release 1.0.0 or 1.1.0 has no `run`.
    """
    cleaner = Cleaner()
    head, hosts = _load(path, "report", shrink_host, cleaner)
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
    keys_as_written: Record = {key: head[key] for key in ("summary", "baseline", "changes") if key in head}
    rollout = rollout and cleaner.clean_rollout(rollout)
    return Report(hosts, generated_at, invocation, rollout, run=run, as_written=keys_as_written)


def merge(hosts: Iterable[ReportHost]) -> list[ReportHost]:
    """Returns one entry for each host name: the latest audit. Of two with the same time, the last one given wins."""
    return list({host.name: host for host in sorted(hosts, key=lambda host: host.audited_at or "")}.values())


def read(path: str, take: Callable[[Record, str, Any], None]) -> Record:
    """Reads a report host by host, and returns its head: every key but `hosts`.

    It calls `take` for each host, with the head as read so far, the host's name and its entry. Raises UnusableReport,
    also where `take` raises WrongShape.
    """
    try:
        with open(path, "rb") as file:
            encoding = json.detect_encoding(file.peek(4)[:4])
            written_at = as_time(min(os.fstat(file.fileno()).st_mtime, time.time()))
            return _read(JsonStream(io.TextIOWrapper(file, encoding)), take, SourceFile(Path(path).stem, written_at))
    except OSError as error:
        raise UnusableReport(f"cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError):
        raise UnusableReport("is not a report: it is not JSON, or it is cut short") from None


def _load(
    path: str, role: str, shrink_host: Callable[[ReportHost], ReportHost], cleaner: Cleaner
) -> tuple[Record, list[ReportHost]]:
    hosts: dict[str, ReportHost] = {}
    undated = []

    def take(head: Record, name: str, entry: Any) -> None:
        host = ReportHost.from_entry(name, entry)
        cleaner.clean_host(host)
        hosts[name] = shrink_host(host)
        if "audited_at" not in entry:
            undated.append(hosts[name])

    try:
        head = read(path, take)
    except UnusableReport as error:
        raise _bad_report(role, path, str(error)) from None
    for host in undated:
        host.audited_at = _time_of(head)
    _correct_future_times(hosts.values(), _time_of(head))
    return head, list(hosts.values())


def _correct_future_times(hosts: Iterable[ReportHost], generated_at: str | None) -> None:
    """Corrects the time of each host that is dated later than the report that holds it.

    Release 2.0.0 dated a node's record by the node's own clock, which may be ahead.
    """
    for host in hosts:
        is_later_than_report = generated_at and (host.audited_at or "") > generated_at
        if generated_at and host.facts and is_later_than_report:
            host.audited_at = time_of_stored(host.facts, generated_at)


def _time_of(head: Record) -> str | None:
    return head["generated_at"] if isinstance(head.get("generated_at"), str) else None


def _bad_report(role: str, path: str, why: str) -> TimekeepingError:
    return TimekeepingError(f"The {role} {path} {why}. Name a report.json that an audit wrote.", Code.BAD_REPORT)


def _read(stream: JsonStream, take: Callable[[Record, str, Any], None], source: SourceFile) -> Record:
    """Does the work of `read` on an open stream.

    Damage is reported only at the end, after the schema is checked, since a tool such as jq may have put the schema
    last.
    """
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
        is_facts_record = head.keys() >= {"verdict", "platform"}
        if is_facts_record:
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
    first: Record, stream: JsonStream, take: Callable[[Record, str, Any], None], source: SourceFile
) -> Record:
    """Reads a file of one or more hosts' facts, as `timekeeping check --json` prints or a guard serves them.

    `first` is the record that has already been read. Returns a head that has only the schema.
    """
    head = {"schema": SCHEMA}
    record = first
    number = 1
    while True:
        try:
            facts = typed(dict, record)
            # The file's name can stand for only one host, so each later record must have its own.
            name = typed(str, facts.pop("name", None) or (source.name if number == 1 else None))
            audited_at = time_of_stored(read_facts(facts), source.written_at)
            take(head, name, {"status": "ok", "facts": facts, "audited_at": audited_at})
        except WrongShape as error:
            raise UnusableReport(f"is damaged at its record {number}{error.where}") from None
        if not stream.peek():
            return head
        record = stream.value()
        number = number + 1
