"""Switches the host between the two clocksources of a comparison. The engine makes the first switch."""

from .._change.advance import TAKEN_OVER
from .._change.engine import Engine
from .._change.host import Host
from .._change.parts import set_part
from .._change.result import Plan
from .._change.settings import Settings
from .._codes import Code
from .._errors import TimekeepingError
from .._record.model import SOURCE, Change, RollbackCause


class Trial:
    def __init__(self, host: Host, settings: Settings) -> None:
        self._host = host
        self._engine = Engine(host, settings)

    def begin(self) -> Plan:
        """Tests both clocksources, records the change, and leaves the host on the other clocksource."""
        return self._engine.run().plan

    def select(self, change: Change, other: bool) -> None:
        """Switches to the other clocksource if `other` is true, and else to the original one."""
        with self._host.exclusively():
            self._require_own_change(change)
            set_part(self._host, SOURCE, change.new if other else change.old, dry_run=False)
        self.require_on(change, other)  # a fallback can switch the host without the lock

    def require_on(self, change: Change, other: bool) -> None:
        """Raises if something else has switched the clocksource, or another run has replaced the change."""
        self._require_own_change(change)
        current = self._host.current()
        if current != (change.target if other else change.before.current):
            raise TimekeepingError(f"The kernel or somebody else switched to {current} meanwhile.", Code.NOT_HELD)

    def end(self) -> str:
        """Rolls the change back from any stage. Returns a sentence that names the host's clocksource, or raises."""
        if self._host.readable_record().pending:
            with self._host.exclusively():
                change = self._host.record().pending
                if change and change.run == self._engine.run_name:
                    cause = change.cause or RollbackCause(Code.ABANDONED, "The comparison has ended.")
                    result = self._engine.take_back(change, cause)
                    if result.pending:
                        raise TimekeepingError(result.reason, Code.RESTORE_FAILED)
        return f"The host is on {self._host.current()}."

    def _require_own_change(self, change: Change) -> None:
        """Raises if the pending change is no longer this run's, or if a new fallback has been recorded."""
        record = self._host.record()
        if not (record.pending and record.pending.run == self._engine.run_name):
            raise TimekeepingError(TAKEN_OVER, Code.BUSY)
        if record.fallback and record.fallback != change.old.fallback:
            raise TimekeepingError(f"The time was proved wrong. {record.fallback.reason}", Code.TSC_FALLBACK)
