---
major_changes:
  - >-
    The whole change runs on the host, in one engine for the role, the tool and the guard. A switch with persist takes
    one module run. Two controllers may meet on one host.
  - Add ``timekeeping fix`` and ``timekeeping undo``, for a host that Ansible does not manage.
minor_changes:
  - The tool's advice names the tool's own commands.
breaking_changes:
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
    A plan that 1.1.0 made is refused as ``changed_since_plan`` on hosts where this release would do more, such as
    installing the boot service with a guard. Make a new plan.
bugfixes:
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
