---
# For a rollout: look again after a while, since the kernel can give up a source late.
- name: Look again, or roll back
  block:
    - name: Read the clock's state after the soak
      ansible.builtin.import_tasks: facts.yml

    - name: Judge the host
      ansible.builtin.import_tasks: judge.yml
      vars:
        __clocksource_stage: soaked

  rescue:
    - name: Roll back
      ansible.builtin.import_tasks: roll_back.yml
