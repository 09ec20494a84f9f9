"""A comparison's change: the engine makes the first switch, and the host then alternates between two sources."""

from .._change.advance import TAKEN_OVER
from .._change.codes import Code
from .._change.engine import Engine
from .._change.host import Host
from .._change.parts import set_part
from .._change.result import Plan
from .._change.settings import Settings
from .._errors import TimekeepingError
from .._record.model import SOURCE, Change, RollbackCause


class Trial:
    def __init__(self, host: Host, settings: Settings) -> None:
        self._host = host
        self._engine = Engine(host, settings)

    def begin(self) -> Plan:
        """Tests both sources, and leaves the host on the other one with the change on record."""
        return self._engine.run().plan

    def select(self, change: Change, other: bool) -> None:
        with self._host.exclusively():
            self._require_own(change)
            set_part(self._host, SOURCE, change.new if other else change.old, dry_run=False)
        self.require_on(change, other)  # a fallback takes no lock

    def require_on(self, change: Change, other: bool) -> None:
        """Raises if anything else has switched the host, or taken the change over."""
        self._require_own(change)
        current = self._host.current()
        if current != (change.target if other else change.before.current):
            raise TimekeepingError(f"The kernel or somebody else switched to {current} meanwhile.", Code.NOT_HELD)

    def end(self) -> str:
        """Takes the change back, wherever it stopped. Returns a sentence on the host, or raises."""
        if self._host.readable_record().pending:
            with self._host.exclusively():
                change = self._host.record().pending
                if change and change.run == self._engine.run_name:
                    cause = change.cause or RollbackCause(Code.ABANDONED, "The comparison has ended.")
                    result = self._engine.take_back(change, cause)
                    if result.pending:
                        raise TimekeepingError(result.reason, "restore_failed")
        return f"The host is on {self._host.current()}."

    def _require_own(self, change: Change) -> None:
        record = self._host.record()
        if not (record.pending and record.pending.run == self._engine.run_name):
            raise TimekeepingError(TAKEN_OVER, Code.BUSY)
        if record.fallback and record.fallback != change.old.fallback:
            raise TimekeepingError(f"The time was proved wrong. {record.fallback.reason}", Code.TSC_FALLBACK)
