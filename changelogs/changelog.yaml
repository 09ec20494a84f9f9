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
          Add ``timekeeping``, `one file <docs/reference/tool.md>`__ that diagnoses a host or a log without Ansible, and the
          module ``clocksource_tool``.
        - >-
          Add the `guard <docs/guard.md>`__, a systemd timer that keeps checking, switches away from a wrong TSC, and
          can pick the clocksource in each boot of an image: ``clocksource_guard`` and its four settings, the module
          ``clocksource_guard``, and the fact ``guard``.
        - >-
          ``clocksource_plan`` carries out exactly a `reviewed plan <docs/reference/reports.md#an-approved-plan>`__, and ends with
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
          Add `metrics <docs/reference/metrics.md>`__, five alerts on them, and a Grafana dashboard.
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
          logs, up to `stated limits <docs/reference/logs.md>`__. ``clocksource_report`` takes them as rows, with ``saved`` and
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
  2.0.0:
    release_date: "2026-12-30"
    changes:
      release_summary: >-
        One engine on the host makes every change, and the time is called right only if its order, rate and offset were
        each shown. Read the porting guide, and upgrade all controllers of a fleet together.
      major_changes:
        - >-
          The guard is a service that checks every 5 s, and notices a pause, a migration or a resume. The role and ``fix``
          install it where they move onto, or persist, a TSC that no kernel watchdog will check.
        - >-
          The whole change runs on the host, in one engine for the role, the tool and the guard. A switch with persist takes
          one module run. Two controllers may meet on one host.
        - Add ``timekeeping fix`` and ``timekeeping undo``, for a host that Ansible does not manage.
        - >-
          The time has three verdicts, ``correctness.order``, ``rate`` and ``offset``, each with its evidence, in the terminal,
          the CSV, the metrics and the dashboard. ``ok`` needs all three, so some hosts go from ``ok`` to ``unknown``: only
          their order had been shown. The checks now measure the rate, usually for 2 s, unless chrony shows it.
        - >-
          ``kernel_args`` and the role change only the arguments that were asked for. They edit GRUB's menu and Proxmox's
          partitions in place, and never run ``grub-mkconfig`` or ``proxmox-boot-tool``. Edits by 1.0.0 and 1.1.0 are undone
          the same way.
        - Add ``timekeeping compare`` and the module ``clocksource_compare``, which measure what a fix gains your own command.
        - Add an image and a DaemonSet for Kubernetes nodes, in ``deploy/``, and ``timekeeping guard --listen``.
      minor_changes:
        - Add the action groups ``all`` and ``native``, and the tags ``timekeeping`` and ``timekeeping_PLAYBOOK``.
        - >-
          A merge takes what ``timekeeping check --json`` prints, which has the new key ``name``. In a pod, the advice names
          the node, as does the fact ``platform.node``.
        - >-
          ``clocksource_audit_callers`` counts on fast hosts too, and the report lists the programs that bypass the vDSO.
          A denial by SELinux has the code ``denied_by_selinux``.
        - >-
          Add the finding ``guard_silent``, the alert ``ClockOrderUnknown``, ``timekeeping guard --every``, and metrics of
          the guard's interruptions. Its metrics go to the host's node_exporter unless ``clocksource_guard_metrics`` is empty.
        - The tool's advice names the tool's own commands.
        - >-
          Add ``clocksource_max_offset`` (``max_offset``, ``--max-offset``), the findings ``clock_offset_wrong``,
          ``no_time_daemon`` and ``tsc_rate_wrong``, and the fact ``platform.runs_guests``.
        - >-
          Add the alerts ``ClockOffsetWrong`` and ``ClockRateCorrected``. Load the new rules before you update the guards, or
          an offset raises the critical ``ClockTimeWrong``.
        - >-
          A run keeps the report that it replaces in ``history/``, with the last 30 runs, every plan and each host's last audit.
          The report's own path as a baseline means each host's last audit.
        - >-
          A plan's command names the plan by its content, and a plan that has changed is refused. Carry out a plan of 1.1.0, or
          copy it elsewhere, before the next run in its directory.
        - >-
          The report counts, shows and filters right, wrong and unknown time. It has the new keys ``run`` and
          ``summary.time_unknown``, and the new kind of change ``became_unknown``.
        - The page begins with the leading cause and its command. A rollout's cards and summary have warnings, wrong time and hooks.
        - A stopped rollout says how to continue, and gives one command that undoes the hosts that changed.
        - clocksource_info, ``timekeeping explain`` - read pasted commands (the clocksource files, ``/proc/cmdline``,
          ``chronyc tracking`` and ``timedatectl``), lines with any shared prefix, and a folder or archive with its logs at the top.
        - clocksource_info, ``timekeeping explain`` - with too little evidence, give one shell line whose output settles it, as
          ``advice.command``.
        - clocksource_info, ``timekeeping explain`` - count what the kernel, chronyd and ntpd logged about the rate, the offset
          and steps. The findings ``clock_offset_wrong`` and ``clock_corrected`` and the action ``synchronize`` are new.
        - clocksource_facts, clocksource_info - add ``tsc.demotion_cause``, tell a stall from a fault in the older wording of the
          watchdog, and name a resume or a stalled CPU as the trigger.
        - clocksource_facts, clocksource_info - a TSC that the log marks unstable gives the advice even where the speed is
          ``unknown``. The advice was ``unproven`` there.
      breaking_changes:
        - >-
          ``clocksource_guard`` is ``auto`` by default. A host with the ``tsc=reliable`` of an earlier release gets the guard
          at its next run with ``clocksource_persist``. To decline, set ``clocksource_guard=false``. The role then removes
          that argument, unless you also set ``clocksource_tsc_reliable=true``.
        - >-
          ``timekeeping-guard.service`` replaces ``timekeeping-guard.timer`` at a host's next run that may change it. Name
          the service in your scripts. A single round of ``timekeeping guard`` keeps no state, and prints nothing on a healthy
          host. ``clocksource_tool`` refuses to remove the file that a guard runs, so remove the guard first.
        - >-
          The modules ``clocksource_pending``, ``clocksource_record`` and ``clocksource_fallback`` are gone, since a record
          that is written behind the engine's back can disarm a host. Delete their tasks. The facts ``pending``, ``persisted``
          and ``fallback`` show the record, the role writes it, and ``clocksource_name=tsc`` clears a fallback once the TSC
          passes its test.
        - >-
          One ``record.json`` replaces ``switch.json``, ``undone.json``, ``clocksource.json``, ``pending.json`` and
          ``fallback.json`` at a host's next change, which also updates its guard. Earlier releases cannot read it, so upgrade
          every controller of a fleet together. A script that read those files should read the facts.
        - >-
          ``auto`` no longer leaves a clocksource that you named or persisted, and refuses as ``needs_named_source``. Name the
          new one, or undo first.
        - >-
          The code ``connection_lost`` is gone. The host finishes the step by itself, and the result is ``failed`` with
          ``unreachable``. Run the playbook again.
        - >-
          A plan that 1.1.0 made is refused as ``changed_since_plan`` on hosts where this release would do otherwise,
          such as those for which the plan has ``tsc=reliable`` and no guard. Make a new plan.
        - >-
          The warp test leaves alone the CPUs that ``taskset`` or ``CPUAffinity=`` keeps from it. To move such a host to tsc,
          set ``include_isolated`` in ``clocksource_warp_test``.
        - >-
          While KVM guests run on a host, only a proved warp takes it off tsc, since their reads would stay slow. A named switch
          or an undo is refused as ``runs_guests``. Move the guests first.
        - >-
          An edit or an undo is refused as ``sealed_boot`` if a file that changes is signed, or if a disk key is sealed to PCR
          8, 9 or 12 of the TPM. It was a warning. Use ``clocksource_persist_method=service``; or set ``allow_sealed`` (in the
          role ``clocksource_allow_sealed_boot``), and sign or seal again before you reboot the host yourself.
        - >-
          A change that waits in ``/etc/default/grub`` no longer reaches the menu with ours. If a play relied on that, add a
          task that runs ``update-grub``.
        - >-
          The codes ``menu_would_lose_arguments``, ``menu_would_change_kernel``, ``kernel_missing``, ``generator_missing`` and
          ``generator_failed`` are no longer returned, since those hosts are now edited. Delete conditions that test for them.
        - >-
          ``regenerate_required`` is true only for an image that has no menu. A task that is conditional on it needs no change.
        - >-
          With ``clocksource_audit_fail_on_slow`` or ``clocksource_audit_fail_on_wrong``, an audit in which no host gave facts
          exits with 2. Leave them out for a run that may reach no host.
      security_fixes:
        - >-
          Only root can read ``/var/lib/timekeeping/kernel_args.json``, since it copies command lines. An existing record gets
          that mode at the next edit, even one that changes nothing else.
        - >-
          The values of boot arguments, such as ``rd.iscsi.password=``, no longer reach diffs, messages, log lines or reports.
          Only those that bear on time stay, and ``kernel_args`` still shows whole lines. An older report is cleaned when it is
          merged or replaced. Change any password that was in a report which you have shared.
        - The diffs of ``--diff`` spell out control characters.
      bugfixes:
        - Under ``delegate_to``, a host whose Python is too old for Ansible is audited with its own interpreter.
        - A guard whose script is missing no longer counts as working, and a busy host no longer turns a warp into ``unknown``.
        - >-
          A fallback never returns to a TSC that was proved wrong because another clocksource's test was inconclusive. If every
          clocksource is wrong, the fault is recorded and our ``tsc=reliable`` is removed.
        - A full disk, a read-only ``/var``, a user's lock or a dead controller no longer stops the guard's fallback.
        - >-
          After a fallback, the boot service keeps later boots off tsc, and ``revert`` removes all that was installed. With
          ``clocksource_persist`` and ``clocksource_reboot``, a fallback switches at once.
        - The guard's switch at boot leaves a persisted clocksource alone.
        - "``clocksource_persist`` with ``clocksource_tsc_reliable=true`` writes both arguments on a host that is already on tsc."
        - "``clocksource_tsc_reliable=auto`` removes the ``tsc=reliable`` that 1.0.0 wrote on a CPU with ``tsc_adjust``."
        - The audit no longer calls a host ``fixable`` that the role would refuse as ``no_proof``.
        - A clock that runs at the wrong rate, or is ahead or behind, is no longer called right.
        - A hypervisor that slews, or a wrong rate that chrony corrects, no longer takes a host off tsc.
        - Steps in this boot's log are a warning on a running host, and no longer make it wrong until its reboot.
        - A host with isolated CPUs can be ``ok``, by the CPUs that are not reserved.
        - A host that is off a TSC whose rate is wrong is not advised to return to it.
        - >-
          An edit no longer changes ``root=``, or switches on an argument that was waiting in the defaults. If 1.0.0 or 1.1.0
          did that to a host, an undo does not repair it. Check the host's default entry.
        - >-
          A ``grubenv`` that GRUB cannot read, a redirect to another menu, rEFInd, a network boot, a staged bootc update and an
          entry without options no longer end in a false success.
        - Undone arguments no longer return with the next kernel by way of ``/proc/cmdline``.
        - A rescue entry that says ``$kernelopts``, and an image with no kernel yet, are no longer refused.
        - If ostree changes anything but the arguments, the saved entries are put back and the task fails.
        - Two merges into one report at once keep every host. A file of your own in ``by-cause/`` stays, and a report keeps its group.
        - A host that was lost in its reboot is no longer shown as awaiting one, and a host that failed after its change counts as changed.
        - Warnings are printed with ``display_ok_hosts = false`` too.
        - A merged report shows the date of older facts. The filters ``reboot`` and ``changed`` list the hosts that they name.
        - A huge file as the plan, or as a saved ``proc/cmdline``, is refused by name.
        - clocksource_info, ``timekeeping explain`` - no longer answer ``fast`` for two hosts in one file, an event pasted above
          its boot, a gap between rotated logs, or a supportconfig's oldest boot. An excerpt that could hide a later switch, such
          as a healthy ``dmesg | grep -i tsc``, is now ``unknown``.
        - clocksource_info, ``timekeeping explain`` - no longer claim that a hypervisor offers no good clock when only the list
          of clocksources is missing.
        - clocksource_facts, clocksource_info - no longer advise a boot argument that the kernel is too old for, and report one
          as ``boot_arg_ignored``.
