"""`timekeeping guard`: one round, or with --every a service. It prints only what has changed."""

import os
import sys
from contextlib import suppress
from typing import Callable, List, Optional

from .._change.host import Host
from .._display.text import printable
from .._errors import TimekeepingError
from .._front_end import TOOL
from .._guard.mounts import Mounts
from .._guard.service import Publish, keep_running
from .._guard.watch import Watch
from .._host.machine import allowed_cpus, isolated_cpus
from .._host.records import Guard
from .._measure.native import NativeLoader
from .._measure.warp.workers import GENTLE
from .._root import Root
from .._rules import effective_guard
from .._storage.places import BOOT_STATE
from .._units.guard_unit_text import LONGEST_ROUND_S, directories_of
from .._units.installed import read_guard
from .arguments import Options
from .terminal import OK, WRONG, print_text

CRON_INTERVAL_S = 60  # what the metrics assume of whatever runs single rounds


def guard(options: Options) -> int:
    host = Host(NativeLoader(options.native_code), TOOL, GENTLE)
    root = host.root
    installed = read_guard(root)
    interval = (installed.interval if installed else CRON_INTERVAL_S) if options.every is None else options.every
    settings = Guard(
        interval, options.action, options.switch, options.metrics or None, options.native_code, options.max_offset
    )
    if settings != effective_guard(settings):
        raise TimekeepingError(
            "--action=fall_back and --switch need the warp test, which cannot run with --no-native-code. Leave out "
            "one or the other.",
            "bad_option",
        )
    if (settings.action != "report" or settings.switch) and os.geteuid() != 0:
        raise TimekeepingError("A guard that may change the clocksource needs root. Run it with sudo.", "needs_root")
    take_cpus = _own_cpus(root)
    host.node_sysfs = options.act_on_node
    if host.node_sysfs and os.path.realpath(options.state_dir) == root.path(BOOT_STATE):
        raise TimekeepingError("--act-on-node needs a --state-dir that is not the node's own guard's.", "bad_option")
    if options.every is not None:
        mounts = Mounts(root, directories_of(settings), host.uptime())
        keep_running(
            Watch(host, settings, options.state_dir, _log), interval, take_cpus, _publisher(options), mounts, _log
        )
    if options.listen:
        raise TimekeepingError("--listen needs --every, as in --every=5.", "bad_option")
    lines: List[str] = []
    take_cpus()
    watch = Watch(host, settings, options.state_dir, lines.append)
    is_wrong = watch.round().correctness.verdict == "wrong"
    for line in lines if is_wrong or len(lines) > 1 or sys.stdout.isatty() else ():  # cron mails any output
        _log(line)
    for problem in watch.problems:
        raise problem
    return WRONG if is_wrong else OK


def _publisher(options: Options) -> Optional[Publish]:
    if not options.listen:
        return None
    from .._guard.server import Server  # late, since it takes megabytes

    return Server(options.listen, options.name or os.uname().nodename, options.every + LONGEST_ROUND_S).publish


def _own_cpus(root: Root) -> Callable[[], None]:
    """Each round takes them again, since pinning loses a CPU that is offline, and it would then count as reserved."""
    allowed = (allowed_cpus(root, "self") or os.sched_getaffinity(0)) - isolated_cpus(root)

    def take() -> None:
        with suppress(OSError, ValueError):
            os.sched_setaffinity(0, allowed)

    return take


def _log(line: str) -> None:
    with suppress(OSError):  # a log that is full or gone must not end the guard
        print_text(printable(line))
        sys.stdout.flush()
