---
# Plans and pre-checks every host, then changes those that need it, in batches. docs/rollout.md has its variables.
- name: Remediate
  ansible.builtin.import_playbook: rollout/plays.yml
  vars:
    __clocksource_rollout_kind: remediate
    __clocksource_rollout_state: "{{ clocksource_state | default('present') }}"
