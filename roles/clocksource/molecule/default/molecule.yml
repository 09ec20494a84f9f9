---
# A host on hpet is switched to tsc and back. A fast one is left alone.
platforms:
  - name: slow
    clocksource: hpet
  - name: fast
scenario:
  test_sequence: [create, check, converge, idempotence, verify, side_effect, destroy]
