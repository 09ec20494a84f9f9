"""`timekeeping guard`: one round. It prints only what has changed, since a timer runs it every minute."""

import os
import sys
from contextlib import suppress

from .._change.host import Host
from .._change.settings import effective_guard
from .._display.text import printable
from .._errors import TimekeepingError
from .._front_end import TOOL
from .._guard.round import Round
from .._host.records import Guard
from .._measure.native import NativeLoader
from .._measure.warp.cpus import reserved_cpus
from .._measure.warp.workers import GENTLE
from .._root import Root
from .arguments import Options
from .terminal import OK, WRONG, print_text


def guard(options: Options) -> int:
    settings = Guard(**{name: getattr(options, name) for name in Guard._fields if name != "interval"})
    if settings != effective_guard(settings):
        raise TimekeepingError(
            "--action=fall_back and --switch need the warp test, which cannot run with --no-native-code. Leave out "
            "one or the other.",
            "bad_option",
        )
    if (settings.action != "report" or settings.switch) and os.geteuid() != 0:
        raise TimekeepingError("A guard that may change the clocksource needs root. Run it with sudo.", "needs_root")
    _leave_reserved_cpus(Root())
    host = Host(Root(), NativeLoader(settings.native_code), TOOL, GENTLE)
    facts = Round(host, settings, options.state_dir, _log).run(always_log=sys.stdout.isatty())
    return WRONG if facts.correctness.verdict == "wrong" else OK


def _leave_reserved_cpus(root: Root) -> None:
    with suppress(OSError, ValueError):
        os.sched_setaffinity(0, os.sched_getaffinity(0) - reserved_cpus(root))


def _log(line: str) -> None:
    print_text(printable(line))
    sys.stdout.flush()
