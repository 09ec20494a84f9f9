---
minor_changes:
  - >-
    The new finding ``time_daemon_unsynchronized`` says why chronyd, ntpd, ntpsec or systemd-timesyncd keeps no time, on a running
    host and in a paste. Its cause is ``correctness.daemon_fault``, its metric ``timekeeping_daemon_unsynchronized``, and its alert
    ``ClockDaemonUnsynchronized``. A fast host with this finding has the action ``synchronize``.
  - >-
    The tool and the audit of one host print the cause and the next step first. ``explain`` says what it understood, and also reads
    ``uname -a``, ``ntpq -p``, ``chronyc sources``, ``timedatectl show-timesync`` and an output that is written as a comment.
bugfixes:
  - >-
    No clock is its own witness any more, so on these hosts the offset, and with it the time, goes from ``ok`` to ``unknown``, unless
    a PTP clock or a synchronized controller shows it. They are guests whose only reference is their RTC, hosts under phc2sys, ptp4l, sfptpd,
    openntpd or an ntpd that ``ntpq`` cannot ask, and hosts whose daemon is not chronyd while the kernel's status is unsynchronized.
  - chrony's residual frequency counts towards the error of its rate, so a rate that it has not yet learned is measured.
  - A healthy host under systemd-timesyncd is no longer ``unknown`` shortly before each poll.
  - >-
    An RTC that drifts no longer moves a healthy host through its clocksources, nor keeps a TSC that warps in use. ``chronyd -x`` no
    longer counts as correcting a wrong rate.
  - >-
    A demotion on an interval of microseconds, as from kernel 7.1, and a skew below 1 ms on many sockets, are false alarms. Where any
    boot measured a wrong frequency, the advice no longer turns the watchdog off. ``tsc=watchdog`` counts from 7.1.
  - >-
    ``boot_repair_disabled`` no longer advises removing a ``tsc=reliable`` that this collection, TuneD or EKS has set, nor one on a
    single socket.
  - A short pause of a guest around a tick of its RTC, as in a migration, is no longer taken for a wrong rate.
