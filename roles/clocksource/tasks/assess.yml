---
# Read-only. The plan is made again as evidence comes in, and says which evidence it wants next.
- name: Read the clock's state
  ansible.builtin.import_tasks: facts.yml

- name: Plan from the facts
  ansible.builtin.set_fact:
    __clocksource_plan: "{{ __clocksource_settings | timekeeping.linux._role('plan', __clocksource_facts) }}"

- name: Gather the evidence that a change needs
  ansible.builtin.include_tasks: prove.yml
  when: __clocksource_plan.rehearse

- name: Record the plan
  ansible.builtin.set_fact:
    clocksource_result: "{{ __clocksource_plan | timekeeping.linux._role('planned') }}"
