---
- name: Assess the host
  ansible.builtin.import_tasks: assess.yml

- name: Change the host
  ansible.builtin.include_tasks: change.yml
  when: __clocksource_plan.acts
