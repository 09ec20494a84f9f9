"""`timekeeping guard`: one round, or with --every a service. It prints only what has changed."""

import os
import shlex
import sys
from contextlib import suppress
from typing import Callable, List, Optional

from .._change.host import Host
from .._codes import Code
from .._display.text import printable
from .._errors import TimekeepingError
from .._front_end import TOOL, Tool
from .._guard.mounts import Mounts
from .._guard.service import Publish, keep_running
from .._guard.watch import Watch
from .._host.machine import allowed_cpus, isolated_cpus
from .._host.records import Guard
from .._measure.native import NativeLoader
from .._measure.warp.workers import GENTLE
from .._root import Root
from .._rules import effective_guard
from .._storage.places import RUN_STATE_DIR
from .._units.guard_unit_text import LONGEST_ROUND_S, directories_of
from .._units.installed import read_guard
from .arguments import Options
from .terminal import OK, WRONG, print_text

CRON_INTERVAL_S = 60  # what the metrics assume of whatever runs single rounds


def guard(options: Options) -> int:
    """Runs the guard. With --every it never returns; otherwise it returns the exit status of one round."""
    host = Host(NativeLoader(options.native_code), _front_end_for_log(), GENTLE)
    root = host.root
    interval = options.every
    if interval is None:
        installed = read_guard(root)
        interval = installed.interval if installed else CRON_INTERVAL_S
    settings = Guard(
        interval, options.action, options.switch, options.metrics or None, options.native_code, options.max_offset
    )
    if settings != effective_guard(settings):
        raise TimekeepingError(
            "--action=fall_back and --switch need the warp test, which cannot run with --no-native-code. Leave out "
            "one or the other.",
            Code.BAD_OPTION,
        )
    may_change_clocksource = settings.action != "report" or settings.switch
    if may_change_clocksource and os.geteuid() != 0:
        raise TimekeepingError("A guard that may change the clocksource needs root. Run it with sudo.", Code.NEEDS_ROOT)
    take_cpus = _affinity_restorer(root)
    host.node_sysfs = options.act_on_node
    if host.node_sysfs and os.path.realpath(options.state_dir) == root.path(RUN_STATE_DIR):
        raise TimekeepingError("--act-on-node needs a --state-dir that is not the node's own guard's.", Code.BAD_OPTION)
    if options.every is not None:
        mounts = Mounts(root, directories_of(settings), host.uptime())
        service = Watch(host, settings, options.state_dir, _log)
        keep_running(service, interval, take_cpus, _publisher(options), mounts, _log)
    if options.listen:
        raise TimekeepingError("--listen needs --every, as in --every=5.", Code.BAD_OPTION)
    lines: List[str] = []
    take_cpus()
    watch = Watch(host, settings, options.state_dir, lines.append)
    is_wrong = watch.round().correctness.verdict == "wrong"
    # cron mails any output, so a round without news prints only on a terminal.
    has_news = len(lines) > 1
    if is_wrong or has_news or sys.stdout.isatty():
        for line in lines:
            _log(line)
    if watch.problems:
        raise watch.problems[0]
    return WRONG if is_wrong else OK


def _front_end_for_log() -> Tool:
    """Returns wording with the tool's whole path, since the log's reader has another user, PATH and directory."""
    path = os.path.abspath(sys.argv[0])
    is_one_file = os.path.basename(path) == "timekeeping"
    return Tool(printable(f"sudo {shlex.quote(path)}")) if is_one_file else TOOL


def _publisher(options: Options) -> Optional[Publish]:
    """Starts the HTTP server for --listen, and returns the function that gives it each round."""
    if not options.listen:
        return None
    from .._guard.server import Server  # late, since it takes megabytes

    return Server(options.listen, options.name or os.uname().nodename, options.every + LONGEST_ROUND_S).publish


def _affinity_restorer(root: Root) -> Callable[[], None]:
    """Returns a function that gives the guard the CPUs with which it started.

    Each round calls it, since pinning loses a CPU that is offline, and that CPU would then count as reserved.
    """
    allowed = (allowed_cpus(root, "self") or os.sched_getaffinity(0)) - isolated_cpus(root)

    def take() -> None:
        with suppress(OSError, ValueError):
            os.sched_setaffinity(0, allowed)

    return take


def _log(line: str) -> None:
    with suppress(OSError):  # a log that is full or gone must not end the guard
        print_text(printable(line))
        sys.stdout.flush()
