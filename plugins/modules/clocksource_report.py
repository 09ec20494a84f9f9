#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)
"""The documentation and options of the action plugin of the same name."""

DOCUMENTATION = r"""
module: clocksource_report
short_description: Report which hosts read the clock slowly, why, and what to run next
version_added: 1.0.0
author: [The timekeeping.linux maintainers (!UNKNOWN)]
description:
  - Prints a summary of every host in the play, and writes C(report.html), C(report.json), C(report.csv),
    C(totals.csv) and C(fixable.txt) on the controller. Run it with C(run_once), after
    M(timekeeping.linux.clocksource_facts).
  - It reads each host's C(ansible_facts.clocksource). To have it tell an unreachable host from a failed one, and say
    why, register the facts task as C(__clocksource_facts), as the second example does.
  - It also shows results registered as C(__clocksource_benchmark) and C(__clocksource_callers), and the role's
    C(clocksource_result). Findings whose codes are in a host's C(clocksource_ignore_findings) are muted.
  - It publishes RV(summary) as the custom statistic C(clocksource_summary), as M(ansible.builtin.set_stats) would.
extends_documentation_fragment: timekeeping.linux.attributes
attributes:
  check_mode:
    details: It changes no host, and writes the report in check mode too.
  diff_mode:
    details: It changes no host.
options:
  dest:
    description:
      - The directory for the report, made if need be. A relative path starts where Ansible was started.
      - Each file is replaced in one step. The report that it replaces is kept in the subdirectory C(history), which
        holds the last 30 runs, every plan and each host's last audit.
    type: path
    default: ./clock-report
  baseline:
    description:
      - The earlier C(report.json) against which the report shows what changed. Empty means none.
      - The one in O(dest) stands for each host's last audit there, and is the default except with O(rollout). If there
        is none yet, nothing is compared. If it is damaged, that is a warning.
      - Hosts of the inventory that the play, C(--limit) or O(hosts) leaves out are not compared.
    type: path
  merge:
    description:
      - Other C(report.json) files whose hosts join this report. Of two entries for one host, the later audit wins.
      - A file may instead hold what C(timekeeping check --json) prints, or a guard serves at C(/facts), for any
        number of hosts.
      - Hosts of the play on which no facts were gathered are then left out, so that a play can do nothing but merge.
    type: list
    elements: path
    default: []
  group_by:
    description:
      - Host variables to total the report by, beside the inventory's groups. V(a.b) is the key C(b) of C(a).
      - Their values are written to the report. A list, a dictionary or a value encrypted in place is left out.
    type: list
    elements: str
    default: []
    version_added: 1.1.0
  saved:
    description:
      - Sosreports and the like on the controller, as M(timekeeping.linux.clocksource_info) takes them in C(root). Each
        becomes a row that is named by its path. Hosts of the play without facts are left out, as with O(merge).
    type: list
    elements: path
    default: []
    version_added: 1.1.0
  saved_logs:
    description: The same for kernel logs.
    type: list
    elements: path
    default: []
    version_added: 1.1.0
  hosts:
    description: The hosts to report on, where they are not those of the play.
    type: list
    elements: str
  in_progress:
    description: With O(rollout), the hosts that may be changed before the next report. They are shown as interrupted.
    type: list
    elements: str
    version_added: 1.1.0
  quiet:
    description: Write the files and print nothing.
    type: bool
    default: false
  validate_only:
    description: Only check that O(dest) can be written, and that O(baseline) and O(merge) can be read.
    type: bool
    default: false
  rollout:
    description: The rollout that the report is about. The report then leads with its plan or its outcome.
    type: dict
    suboptions:
      kind:
        description: The playbook.
        type: str
        choices: [remediate, revert]
        required: true
      check_mode:
        description: Whether the results are predictions.
        type: bool
        default: false
      state:
        description: How far it has come.
        type: str
        choices: [planned, running, finished, stopped]
        required: true
      batches:
        description: The host names of each batch, in order.
        type: list
        elements: list
        default: []
      collection_version:
        description: The version of the collection that ran it.
        type: str
        version_added: 1.1.0
      variables:
        description: The role's and the rollout's variables, as most hosts have them.
        type: dict
        version_added: 1.1.0
      host_variables:
        description: Those that differ, by host.
        type: dict
        version_added: 1.1.0
      overrides:
        description: The names of those that outranked the inventory.
        type: list
        elements: str
        version_added: 1.1.0
      hooks:
        description: A digest of each hook, by its name in the variables.
        type: dict
        version_added: 1.1.0
      run:
        description: The run's name. A report replaces an earlier one of the same run, which is then not kept.
        type: str
        version_added: 2.0.0
      plan:
        description: The approved plan that it carries out.
        type: str
        version_added: 1.1.0
      command:
        description: For a plan, the command that carries it out.
        type: str
        version_added: 1.1.0
      planned_against_done:
        description: Under an approved plan, C(host), C(planned), C(done) and C(reason) for each host.
        type: list
        elements: dict
        version_added: 1.1.0
      stopped_by:
        description: The hosts that stopped it.
        type: list
        elements: dict
        default: []
        suboptions:
          host:
            description: The host's name in the inventory.
            type: str
            required: true
          code:
            description: The cause, for programs.
            type: str
          reason:
            description: The cause, in words.
            type: str
"""

EXAMPLES = r"""
- name: Gather the facts
  timekeeping.linux.clocksource_facts:

- name: Gather them so that a host that gives none is reported with the reason
  timekeeping.linux.clocksource_facts:
  register: __clocksource_facts
  ignore_errors: true
  ignore_unreachable: true

- name: Report, and show what changed since last week
  timekeeping.linux.clocksource_report:
    dest: reports/today
    baseline: reports/last-week/report.json
  run_once: true

- name: Join the reports of two controllers
  timekeeping.linux.clocksource_report:
    dest: reports/world
    merge: [reports/eu/report.json, reports/us/report.json]
  run_once: true
"""

RETURN = r"""
baseline_copy:
  description: A copy of O(baseline) that lasts until Ansible exits, for a run that writes its report more than once.
  returned: with O(validate_only) and O(baseline)
  type: str
dest:
  description: The absolute path of the report's directory.
  type: str
  returned: unless O(validate_only=true)
paths:
  description: The absolute path of each file, under the keys C(html), C(json), C(csv), C(totals) and C(fixable).
  type: dict
  returned: unless O(validate_only=true)
summary:
  description: The C(summary) of C(report.json).
  type: dict
  returned: unless O(validate_only=true)
  contains:
    hosts: {description: All hosts. The next six counts add up to it., type: int}
    slow: {description: 'Hosts whose reads are slow, muted or not.', type: int}
    fast: {description: Hosts whose reads are fast., type: int}
    unknown: {description: Hosts that gave facts but no proof either way., type: int}
    unreachable: {description: Hosts that Ansible could not reach., type: int}
    failed: {description: 'Hosts where the module failed, for example without Python.', type: int}
    skipped: {description: Hosts that are not Linux or were not asked., type: int}
    wrong: {description: 'Hosts whose time is wrong, muted or not. Each also counts above, by its speed.', type: int}
    wrong_unmuted: {description: Hosts whose time is wrong and whose cause for that is not muted., type: int}
    right: {description: Hosts whose time was shown to be right., type: int}
    time_unknown: {description: 'All other hosts, also those that gave no facts.', type: int}
    muted: {description: Hosts whose every cause is muted., type: int}
    slow_unmuted: {description: Slow hosts whose cause for that is not muted., type: int}
    fixable: {description: Hosts in C(fixable.txt)., type: int}
    cpu_cores: {description: CPU cores that slow hosts lose to avoidable syscalls; null if not counted., type: float}
    callers_counted: {description: Slow hosts on which those cores were counted., type: int}
    cpu_cores_change:
      description:
        - The CPU cores spent on clock reads C(before) and C(after), on the C(hosts) where both are known, of which
          C(estimated) were fast at one of the two times. Null if there is no such host.
      type: dict
    awaiting_reboot: {description: Hosts where a change of the role takes effect at the next reboot., type: int}
    causes: {description: 'Hosts by each of their causes, for the time and for the reads, unless muted.', type: dict}
    outcomes: {description: Hosts by the outcome of a rollout. A predicted change is C(would_change)., type: dict}
    changes: {description: Hosts by kind of change since O(baseline); null without one., type: dict}
    watched_by:
      description: Hosts on tsc by who watches it, under the keys C(kernel), C(guard), C(nobody) and C(unknown).
      type: dict
    guards:
      description: The number of C(hosts) for each C(version) and C(action) of an installed guard.
      type: list
      elements: dict
    plan:
      description: For a plan, its C(path) and the C(command) that carries it out. Otherwise null.
      type: dict
code:
  description: Why it failed, V(unwritable_dest), V(bad_report), V(bad_option), V(busy) or V(out_of_memory).
  type: str
  returned: failure
"""

ARGUMENT_SPEC = {
    "dest": {"type": "path", "default": "./clock-report"},
    "baseline": {"type": "path"},
    "merge": {"type": "list", "elements": "path", "default": []},
    "group_by": {"type": "list", "elements": "str", "default": []},
    "saved": {"type": "list", "elements": "path", "default": []},
    "saved_logs": {"type": "list", "elements": "path", "default": []},
    "hosts": {"type": "list", "elements": "str"},
    "in_progress": {"type": "list", "elements": "str"},
    "quiet": {"type": "bool", "default": False},
    "validate_only": {"type": "bool", "default": False},
    "rollout": {
        "type": "dict",
        "options": {
            "kind": {"type": "str", "choices": ["remediate", "revert"], "required": True},
            "check_mode": {"type": "bool", "default": False},
            "state": {"type": "str", "choices": ["planned", "running", "finished", "stopped"], "required": True},
            "batches": {"type": "list", "elements": "list", "default": []},
            "collection_version": {"type": "str"},
            "variables": {"type": "dict"},
            "host_variables": {"type": "dict"},
            "overrides": {"type": "list", "elements": "str"},
            "hooks": {"type": "dict"},
            "run": {"type": "str"},
            "plan": {"type": "str"},
            "command": {"type": "str"},
            "planned_against_done": {"type": "list", "elements": "dict"},
            "stopped_by": {
                "type": "list",
                "elements": "dict",
                "default": [],
                "options": {
                    "host": {"type": "str", "required": True},
                    "code": {"type": "str"},
                    "reason": {"type": "str"},
                },
            },
        },
    },
}
