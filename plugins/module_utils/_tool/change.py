"""`timekeeping fix` and `undo`: the role's engine, for an operator who has only ssh. Neither reboots."""

import signal

from .._change.engine import Engine
from .._change.host import Host
from .._change.outcomes import Outcome
from .._change.result import summary
from .._change.settings import Settings
from .._display.layout import joined, wrap
from .._host.source_names import require_source_name
from .._measure.native import NativeLoader
from .arguments import Options
from .invocation import front_end_for
from .terminal import print_json, print_verdict, progress

_STATUSES = {Outcome.UNCHANGED: 0, Outcome.CHANGED: 0, Outcome.REFUSED: 1, Outcome.ROLLED_BACK: 2, Outcome.FAILED: 2}


def change(options: Options) -> int:
    """Runs `fix` or `undo`, prints its result, and returns the exit status."""
    settings = Settings(
        accept_inconclusive=options.accept_inconclusive,
        native_code=options.native_code,
        clear_fallback=options.clear_fallback,
    )
    if options.command == "undo":
        settings = settings._replace(state="absent")
    else:
        require_source_name(options.name)
        settings = settings._replace(runtime=True, persist=options.persist, name=options.name, guard=options.guard)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a lost connection must not end the change halfway
    host = Host(NativeLoader(options.native_code), front_end_for(options.json))
    with progress("Testing the clock" if options.check else "Testing and changing the clock"):
        result = Engine(host, settings, options.check).run().plan.result
    status = _STATUSES[result.outcome]
    if options.json:
        print_json(result._asdict())
    else:
        lines = [*summary(result), *(f"warning: {warning}" for warning in result.warnings)]
        if result.undo and not options.check:
            lines.append(f"To undo it: {host.front.undo}")
        print_verdict(joined([[part for line in lines for part in wrap(line, most=30)]]), status)
    return status
