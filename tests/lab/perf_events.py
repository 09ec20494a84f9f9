"""Finds clock_callers_info at work in a guest."""

import re

from tests.lab.waiting import wait_until


def perf_event_holders(guest):
    links = guest.ssh("find /proc/[0-9]*/fd -lname 'anon_inode:*perf_event*'", check=False)
    return sorted(set(re.findall(r"/proc/(\d+)/", links)))


def watching_process(guest):
    wait_until(lambda: perf_event_holders(guest), "the module to start watching", interval_s=0.3)
    return perf_event_holders(guest)[0]
