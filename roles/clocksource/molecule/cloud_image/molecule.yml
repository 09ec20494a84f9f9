---
# A drop-in overrides /etc/default/grub, as on cloud images. The generator fails at first, and is then repaired.
platforms:
  - name: cloud
    clocksource: hpet
