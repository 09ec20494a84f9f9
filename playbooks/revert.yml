---
# Undoes what remediate or the role changed, in the same batches. docs/reference/options.md has its variables.
- name: Revert
  ansible.builtin.import_playbook: rollout/plays.yml
  tags: [timekeeping, timekeeping_revert]
  vars:
    __clocksource_kind: revert
    clocksource_state: absent
