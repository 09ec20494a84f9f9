"""Keeps the reports that a run replaces, and knows which of them holds each host's last audit.

The top report is the one in the report's directory itself. Earlier ones are in history/RUN. The caller must hold the
lock on the report's directory.
"""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from ...module_utils._display.text import TIME_FORMAT
from ...module_utils._errors import TimekeepingError
from ...module_utils._storage.atomic import write_together
from ...module_utils._storage.record import WrongShape, typed
from . import files, json_file
from .commands import CAUSES_DIRECTORY, UNDO_PREFIX, Invocation
from .kept_run import mark_superseded, remove_own_files
from .model import Report
from .packing import for_comparison, packed
from .runs import HISTORY_DIRECTORY, kept_report, kind_of, name_run

KEPT_RUNS = 30
INDEX = "index.json"


class LastAudit(NamedTuple):
    path: str  # of its report.json
    kept_path: str  # the same, once a later run has replaced it
    hosts: set[str]


class Index(NamedTuple):
    """The content of index.json. The names of the fields are stored."""

    newest: str  # the run whose report is at the top of the directory
    written: list[int]  # that report.json's size and time, which tell whether something else has replaced it
    is_kept: bool  # whether that run is in the history yet
    lists: list[str]  # its files in by-cause, where a user may have others
    last_audits: dict[str, str]  # the run of each host. For one that was never audited, its last plan or rollout
    gone: list[str]  # of those hosts, the ones that the newest run had neither in its report nor in its inventory
    is_cleaned: bool = False  # whether the reports that earlier releases left here have been cleaned

    @property
    def newest_run(self) -> str:
        return self.newest


class History:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._dest = Path(invocation.dest)
        self._directory = self._dest / HISTORY_DIRECTORY
        self._index = self._read_index()
        # Adopt a foreign report now, so that its memory is free again before this run reads its own hosts.
        is_foreign = self._top_report_size_and_time() not in ([], self._index.written)
        if is_foreign:
            with files.writing_to(self._dest):
                self._adopt()
                self._save()
        if not self._index.is_cleaned:
            with files.writing_to(self._dest):
                self._clean()

    def publish(self, report: Report, inventory: Collection[str] = ()) -> dict[str, str]:
        """Writes `report` as the top report, keeps the one that it replaces, and returns the paths by kind.

        A rollout's interim report is replaced by that run's next report, and is not kept.
        """
        report.run = report.run or name_run(report.generated_at, report.kind)
        with files.writing_to(self._dest):
            replaces_another_run = report.run != self._index.newest_run
            if replaces_another_run and not self._index.is_kept and self._top_report_size_and_time():
                self._keep_top_report()
            paths = files.write(report, str(self._dest))
            self._remove_stale_lists(report)
            names = {host.name for host in report.hosts}
            self._record_last_audits(report.run, names)
            gone = sorted(self._index.last_audits.keys() - names - set(inventory))
            self._index = self._index._replace(
                newest=report.run,
                written=self._top_report_size_and_time(),
                is_kept=False,
                lists=list(report.lists),
                gone=gone,
            )
            # The plan's command names the copy, which an edit of the top report must not change.
            if report.kind == "plan":
                self._keep_top_report(as_copy=True)
            self._prune()
            self._save()
        for run in self._runs():
            if run != report.run:
                with suppress(OSError):  # this run's report is written, and the next run tries again
                    mark_superseded(self._directory / run)
        return paths

    def last_audits(self, asked: Collection[str]) -> list[LastAudit]:
        """Returns each report that holds the last audit of some hosts, oldest first.

        A host that the newest run had neither in its report nor in its inventory is left out, unless it is `asked` for.
        """
        forgotten = set(self._index.gone) - set(asked)
        hosts = defaultdict(set)
        for name, run in self._index.last_audits.items():
            if name not in forgotten:
                hosts[run].add(name)
        paths = {run: self._report_of(run) for run in self._runs()}
        if self._top_report_size_and_time() and not self._index.is_kept:
            paths[self._index.newest_run] = str(self._dest / files.NAMES["json"])
        return [LastAudit(path, self._report_of(run), hosts[run]) for run, path in paths.items() if run in hosts]

    def known_hosts(self) -> set[str]:
        """Returns every host in the index, even one whose last audit has since been damaged or deleted."""
        return set(self._index.last_audits)

    def unreadable(self) -> list[str]:
        """Returns the path of the top report's copy in the history if that report is damaged, or an empty list."""
        return [self._report_of(self._index.newest_run)] if kind_of(self._index.newest_run) == "unreadable" else []

    def _remove_stale_lists(self, report: Report) -> None:
        """Deletes the host lists of the replaced report that `report` lacks. Call it before the index names `report`.

        Otherwise an old command from the shell's history would act on hosts that no longer have the list's cause.
        """
        replaces_own_report = report.run == self._index.newest_run
        for list_name in set(self._index.lists) - report.lists.keys():
            # An earlier run's undo list stays right, since it is named by its hosts.
            is_earlier_undo_list = list_name.startswith(UNDO_PREFIX) and not replaces_own_report
            if not is_earlier_undo_list:
                (self._dest / CAUSES_DIRECTORY / list_name).unlink(missing_ok=True)

    def _adopt(self) -> None:
        """Adds to the history a top report that it did not write: an earlier release's, or one that was copied here."""
        path = str(self._dest / files.NAMES["json"])
        written = self._top_report_size_and_time()
        mark = hashlib.sha256(repr(written).encode()).hexdigest()  # repeatable, in case this run is killed
        __, modified_ns = written
        time = datetime.fromtimestamp(modified_ns / 1e9, timezone.utc).strftime(TIME_FORMAT)
        try:
            report = json_file.reopen(path, self._invocation, packed)
        except TimekeepingError:
            self._index = self._index._replace(newest=name_run(time, "unreadable", mark), written=written)
            self._keep_top_report()
            return
        has_no_run_name = not report.run
        report.run = report.run or name_run(time, report.kind, mark)
        lists = sorted({*self._index.lists, *report.lists})
        self._index = self._index._replace(newest=report.run, written=written, lists=lists)
        self._record_last_audits(report.run, (host.name for host in report.hosts))
        self._keep_top_report()
        if has_no_run_name:  # written over the hard links, so that each file keeps its mode and group
            files.write(report, str(self._directory / report.run))
        elif report.as_written:
            self._index = self._index._replace(is_cleaned=False)  # so that `_clean` rewrites this report

    def _clean(self) -> None:
        """Rewrites each report that shows more of a kernel command line than a host now sends."""
        top = [self._dest] if self._top_report_size_and_time() else []
        directories = [*(self._directory / run for run in self._runs()), *top]
        for directory in directories:
            try:
                report = json_file.reopen(str(directory / files.NAMES["json"]), self._invocation, packed)
            except TimekeepingError:
                continue  # it is kept as it is, for a person to look at
            if report.as_written and report.run:
                (directory / CAUSES_DIRECTORY).mkdir(exist_ok=True)
                files.write(report, str(directory))
        self._index = self._index._replace(written=self._top_report_size_and_time(), is_cleaned=True)
        if directories:
            self._save()

    def _keep_top_report(self, as_copy: bool = False) -> None:
        """Puts the top report's files into the history.

        It makes hard links where it can, since they take no time and no space. With `as_copy`, it then writes a copy
        over each link.
        """
        kept = self._directory / self._index.newest_run
        copies = {}
        (kept / CAUSES_DIRECTORY).mkdir(parents=True, exist_ok=True)
        for name in (*(f"{CAUSES_DIRECTORY}/{name}" for name in self._index.lists), *files.NAMES.values()):
            source = (self._dest / name).resolve()
            target = kept / name
            if not source.exists():
                continue
            if target.exists() and kind_of(kept.name) == "plan":  # a kept plan is never overwritten
                continue
            target.unlink(missing_ok=True)
            with suppress(OSError):
                os.link(source, target)
            if as_copy or not target.exists():
                copies[str(target)] = _content(source)
        write_together(copies, files.usual_mode())
        self._index = self._index._replace(is_kept=True)

    def _record_last_audits(self, run: str, names: Iterable[str]) -> None:
        """Records `run` as the last audit of these hosts. A plan or a rollout never replaces a real audit."""
        last_audits = self._index.last_audits
        is_audit = kind_of(run) == "audit"
        last_audits.update({name: run for name in names if is_audit or kind_of(last_audits.get(name)) != "audit"})

    def _prune(self) -> None:
        """Removes the runs before the last KEPT_RUNS.

        It keeps every plan, every run whose directory is a symlink, and the last audit of each host that still exists.
        """
        last_audits = self._index.last_audits
        gone_hosts = set(self._index.gone)
        needed_runs = {run for name, run in last_audits.items() if name not in gone_hosts}
        removable_runs = [
            run for run in self._runs() if kind_of(run) != "plan" and not (self._directory / run).is_symlink()
        ]
        removed_runs = set(removable_runs[:-KEPT_RUNS]) - needed_runs
        for run in removed_runs:
            remove_own_files(self._directory / run)
        remaining_audits = {name: run for name, run in last_audits.items() if run not in removed_runs}
        self._index = self._index._replace(
            last_audits=remaining_audits, gone=sorted(gone_hosts & remaining_audits.keys())
        )

    def _runs(self) -> list[str]:
        """Returns the names of the kept runs, oldest first.

        Runs of the same second are ordered by their file's time.
        """
        reports = [path for path in self._directory.glob("*/report.json") if kind_of(path.parent.name)]
        reports.sort(key=lambda path: (path.parent.name.partition("-")[0], path.stat().st_mtime_ns))
        return [path.parent.name for path in reports]

    def _report_of(self, run: str) -> str:
        """Returns the path of a run's report.json in the history."""
        return kept_report(str(self._dest), run)

    def _top_report_size_and_time(self) -> list[int]:
        """Returns the size and the modification time of the top report.json, or an empty list if there is none."""
        with suppress(FileNotFoundError):
            status = (self._dest / files.NAMES["json"]).stat()
            return [status.st_size, status.st_mtime_ns]
        return []

    def _read_index(self) -> Index:
        """Returns the history's index. If its file is missing or damaged, rebuilds the index from the reports."""
        with suppress(OSError, ValueError, RecursionError, WrongShape):
            index = typed(Index, json.loads((self._directory / INDEX).read_bytes()))
            # These names become paths that a run writes and deletes, so none may lead out of its directory.
            if kind_of(index.newest) and all(os.path.basename(name) == name for name in index.lists):
                return index
        self._index = Index(newest="", written=[], is_kept=False, lists=[], last_audits={}, gone=[])
        for run in self._runs():
            with suppress(TimekeepingError):
                self._record_last_audits(
                    run, (host.name for host in json_file.load(self._report_of(run), "", for_comparison).hosts)
                )
        return self._index

    def _save(self) -> None:
        """Writes the index to its file."""
        write_together({str(self._directory / INDEX): [json.dumps(self._index._asdict()).encode()]}, files.usual_mode())


def _content(path: Path) -> Iterator[bytes]:
    with open(path, "rb") as file:
        yield from iter(lambda: file.read(1 << 20), b"")
