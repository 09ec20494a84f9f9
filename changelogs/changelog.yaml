---
ancestor: null
releases:
  1.0.0:
    release_date: "2026-12-25"
    changes:
      release_summary: The first release.
  1.1.0:
    release_date: "2026-12-26"
    changes:
      release_summary: |
        **Check this if you persisted tsc with 1.0.0.**

        1.0.0 wrote ``tsc=reliable`` by default. On a CPU with the ``tsc_adjust`` flag, that skips the kernel's repair
        of a TSC that is out of sync at boot, so time can jump between sockets after a reboot. The audit reports such a
        host as ``boot_repair_disabled``, once it has booted with the argument. This takes the argument out and keeps
        tsc::

            ansible-playbook timekeeping.linux.remediate -i hosts.ini --become \
              -e clocksource_persist=true -e clocksource_tsc_reliable=false

        It takes effect at the next reboot. With your old variables, the role warns and leaves these hosts as they are.

        1.0.0 also left its ``tsc=reliable`` behind when you moved a host to another clocksource or to the service.
        ``revert`` removes that.
      major_changes:
        - >-
          Add ``timekeeping``, `one file <docs/tool.md>`__ that diagnoses a host or a log without Ansible, and the
          module ``clocksource_tool``.
        - >-
          Add the `guard <docs/guard.md>`__, a systemd timer that keeps checking, switches away from a wrong TSC, and
          can pick the clocksource in each boot of an image: ``clocksource_guard`` and its four settings, the module
          ``clocksource_guard``, and the fact ``guard``.
        - >-
          ``clocksource_plan`` carries out exactly a `reviewed plan <docs/rollout.md#an-approved-plan>`__, and ends with
          planned against done.
        - >-
          The audit says whether the time is right: the warp test, the vDSO against the kernel, and the rate. ``wrong``
          outranks slow in the report. New are the facts ``correctness`` and ``fallback``, the options ``checks``,
          ``rate`` and ``benchmark`` of ``clocksource_facts``, the variables ``clocksource_audit_checks``, ``_rate`` and
          ``_fail_on_wrong``, and new last columns of the CSV.
        - >-
          With ``clocksource_runtime``, the role takes a host off a TSC that is proved wrong, and a wrong rate blocks a
          move to tsc.
      minor_changes:
        - >-
          A change is recorded on the host until it is verified. The next run finishes an interrupted one, and undrains
          its host.
        - >-
          With ``clocksource_persist``, the role restores what somebody removed and reports a rival ``clocksource=``, so
          it needs root on a host that it has fixed. A change of clocksource or method removes what the old one installed.
        - >-
          ``clocksource_tsc_reliable: auto`` writes no ``tsc=reliable`` for a CPU with ``tsc_adjust``, or while a CPU is
          offline. ``clocksource_trust_demoted_tsc`` writes ``tsc=nowatchdog`` where that is enough.
        - >-
          The role refuses a change that could not be verified, bad values in ``clocksource_warp_test``, and a hook that
          Ansible cannot load.
        - >-
          ``kernel_args`` edits the menus of EL7, Amazon Linux 2 and KIWI images in place. It refuses to edit files that
          do not boot, and an undo that would leave words behind. Debian's drop-in is four lines, unless a word must be
          removed.
        - >-
          The plan is printed before the first change, and ``--check --diff`` shows the diffs.
        - >-
          Hosts and causes rank by the CPU cores that they lose. A baseline that does not exist yet, at the report's own
          path, is a first run, and hosts outside ``--limit`` are not ``missing``. A non-finite number in a merged
          report is refused.
        - >-
          A misspelt variable gives a warning, and a misspelt ``clocksource_opt_out`` keeps its host out.
        - >-
          Add `metrics <docs/alerts.md>`__, five alerts on them, and a Grafana dashboard.
        - >-
          Hosts with Python 3.6 are audited under every supported ansible-core.
        - >-
          Add ``clocksource_spread_by``, ``clocksource_before_change``, ``clocksource_after_change`` and
          ``clocksource_fail_on_no_change``.
        - >-
          The report totals CPU cores by service, group and ``clocksource_report_group_by``, also in the new
          ``totals.csv``, and says where slow or wrong hosts gather. With a baseline it gives the cores before and
          after. ``clock_callers_info`` names each process's pod.
        - >-
          The page keeps its filter in the address, filters by field, works on a phone and by keyboard, and prints a
          whole plan.
        - >-
          ``clocksource_info`` reads a log alone, a packed sosreport or a supportconfig, and uses all of a report's
          logs, up to `stated limits <docs/logs.md>`__. ``clocksource_report`` takes them as rows, with ``saved`` and
          ``saved_logs``.
        - >-
          The advice compares boots, tells a false alarm of the watchdog from a fault, and names the fix.
        - >-
          Add the facts ``gathered_at``, ``boot_id``, ``pending``, ``tsc.watchdog`` and ``platform.cpus_offline``, and
          the findings ``change_unverified``, ``tsc_unusable``, ``tsc_repaired_at_boot`` and ``boot_repair_disabled``.
        - >-
          ``kernel_args`` supports Arch, Azure Linux, openEuler, ostree, Proxmox's boot tool and bootc images. Its
          option ``id`` names a run, and ``notes`` returns its warnings. Its record is now format 2, which 1.0.0 cannot
          undo.
        - >-
          Add the modules ``clocksource_pending`` and ``clocksource_fallback``, and the keys ``pending``, ``resumed``
          and ``hooks`` of ``clocksource_result``.
        - >-
          Add ``clocksource_native_code``, the option ``native_code`` and ``--no-native-code``, which load `none of the
          collection's compiled code <docs/security.md#no-native-code>`__.
      bugfixes:
        - >-
          A full temporary directory was blamed on ``/etc/default/grub``, and "No space left" named no path.
        - >-
          A first boot with ``disable *`` presets disabled ``timekeeping-clocksource.service``. The next run of the role
          adds a preset, and reports that as a change. A misspelt clocksource in an image now gives a warning.
        - >-
          A host that the warp test refused was listed as ``fixable``. A merge of 50,000 hosts ran out of memory.
        - >-
          Under umask 077, an audit without root could not read the role's records. Where it still cannot, the finding is
          ``records_need_root``, and no longer ``record_unreadable``.
        - >-
          A kernel upgrade during ``kernel_args`` could leave a host unbootable, and ``boot=`` or ``rootflags=`` could
          vanish unnoticed.
        - >-
          A rollback after a lost connection could remove an earlier run's boot arguments.
        - >-
          A stopped rollout counted waiting hosts as unchanged, and facts from a cache were reported as audited now.
        - >-
          Logs that are newest first, carry a logger's time or are inside JSON lost a demotion.
        - >-
          ``vdso=off`` did not count as off, and a TSC that was never registered was called demoted. tuned's removals
          and variables, EKS's unit and ``hostPID`` pods were not recognized.
        - >-
          On a slow clocksource with ``vdso=0``, the advice pinned that clocksource.
        - >-
          Under Mitogen, the facts left the garbage collector off, and each task leaked a descriptor.
    modules:
      - name: clocksource_fallback
        description: Record that a host was taken off a TSC that was proved wrong.
        namespace: ""
      - name: clocksource_guard
        description: Keep checking a host's clock, with a systemd timer.
        namespace: ""
      - name: clocksource_pending
        description: Record that a change has begun and is not yet verified.
        namespace: ""
      - name: clocksource_tool
        description: Put the command-line tool timekeeping on a host.
        namespace: ""
