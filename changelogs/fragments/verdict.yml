---
major_changes:
  - >-
    The time has three verdicts, ``correctness.order``, ``rate`` and ``offset``, each with its evidence, in the terminal,
    the CSV, the metrics and the dashboard. ``ok`` needs all three, so some hosts go from ``ok`` to ``unknown``: only
    their order had been shown. The checks now measure the rate, usually for 2 s, unless chrony shows it.
minor_changes:
  - >-
    Add ``clocksource_max_offset`` (``max_offset``, ``--max-offset``), the findings ``clock_offset_wrong``,
    ``no_time_daemon`` and ``tsc_rate_wrong``, and the fact ``platform.runs_guests``.
  - >-
    Add the alerts ``ClockOffsetWrong`` and ``ClockRateCorrected``. Load the new rules before you update the guards, or
    an offset raises the critical ``ClockTimeWrong``.
breaking_changes:
  - >-
    The warp test leaves alone the CPUs that ``taskset`` or ``CPUAffinity=`` keeps from it. To move such a host to tsc,
    set ``include_isolated`` in ``clocksource_warp_test``.
  - >-
    While KVM guests run on a host, only a proved warp takes it off tsc, since their reads would stay slow. A named switch
    or an undo is refused as ``runs_guests``. Move the guests first.
bugfixes:
  - A clock that runs at the wrong rate, or is ahead or behind, is no longer called right.
  - A hypervisor that slews, or a wrong rate that chrony corrects, no longer takes a host off tsc.
  - Steps in this boot's log are a warning on a running host, and no longer make it wrong until its reboot.
  - A host with isolated CPUs can be ``ok``, by the CPUs that are not reserved.
  - A host that is off a TSC whose rate is wrong is not advised to return to it.
