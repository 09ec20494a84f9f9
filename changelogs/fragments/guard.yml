---
minor_changes:
  - >-
    The guard looks at every CPU in every round, and so meets a skew of 1 ms within one. The test for smaller skews now
    takes 4 CPUs a round in place of 8. A round costs a fraction of the CPU time that it did. Run the role once to
    update each guard.
  - >-
    A guard that cannot test the order, or cannot record a fallback, says so in its log, its status and the finding
    ``guard_blind``. The metric ``timekeeping_guard_cpus_uncovered`` is new.
  - >-
    The guard runs in a control group at the top, with a high CPU weight. It may write to ``/run`` and no longer has
    ``NoNewPrivileges``, so that it reaches a chronyd with ``cmdport 0``, and causes no SELinux denial.
bugfixes:
  - The guard starts again when the directory of its record or its metrics is replaced.
  - The guard outlives the removal of Python's library also after a fallback.
  - The guard reads a slow RTC once a minute, and takes no step of the RTC by one second for a pause.
  - The guard says why it leaves the switch at boot to somebody else.
  - A round by hand on a Kubernetes node no longer disarms the acting pod.
  - The guard's server refuses a request of over 8 KiB, which could take a pod past its memory limit.
  - >-
    ``ClockGuardSilent`` fires for a pod that hangs. Copy ``clocksource.rules.yml`` to Prometheus again.
  - A ``chronyc`` or ``journalctl`` that hangs leaves no process behind, and ``systemctl`` has a time limit.
