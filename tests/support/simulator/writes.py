"""Kills the engine at one of its writes, or lets the system refuse some of them."""

import contextlib
import errno
import itertools
import os
import shutil
from unittest import mock

from tests.support.simulator.host import Killed, SimulatedHost, SimulatedInstruments

PLACES = ((os, "replace"), (os, "unlink"), (os, "symlink"), (SimulatedInstruments, "write_override"))


@contextlib.contextmanager
def around_writes(around):
    """Every write ends in one of these calls. `around(what, write)` makes it, or does not."""

    def wrapped(real):
        def write(*arguments, **options):
            what = str(arguments[-1])
            if options or ".timekeeping-" in what:  # the simulator's own reboot, or a temporary file
                return real(*arguments, **options)
            return around(what, lambda: real(*arguments))

        return write

    with contextlib.ExitStack() as patches:
        for owner, name in PLACES:
            patches.enter_context(mock.patch.object(owner, name, wrapped(getattr(owner, name))))
        yield


@contextlib.contextmanager
def killed_at(number=None, takes_effect=False):
    """Yields the writes so far. As after SIGKILL, no handler gets to write anything."""
    writes = []

    def around(what, write):
        writes.append(what)
        if number is None or len(writes) <= number + takes_effect:
            write()
        if number is not None and len(writes) > number:
            raise Killed

    with around_writes(around), contextlib.suppress(Killed):
        yield writes


def refusing(*parts, number=errno.ENOSPC):
    """Each write to a path with one of these parts fails."""

    def around(what, write):
        if any(part in what for part in parts):
            raise OSError(number, os.strerror(number))
        write()

    return around_writes(around)


def failing_from(number, count):
    """`count` writes in a row fail, beginning with this one."""
    numbers = itertools.count()

    def around(what, write):
        if number <= next(numbers) < number + count:
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        write()

    return around_writes(around)


def copy_of(host, directory):
    shutil.rmtree(directory, ignore_errors=True)
    copy = SimulatedHost(shutil.copytree(host.directory, directory, symlinks=True))
    copy.update(calls=[], events=[])
    return copy


def configuration(host):
    facts = host.facts()
    persisted = facts["persisted"] and {**facts["persisted"], "this_boot": None}
    return host.current(), host.boot_line, facts["boot_service"], persisted, facts["guard"]
