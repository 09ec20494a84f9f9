---
# A drop-in overrides /etc/default/grub, as on cloud images. The generator is broken, and is not needed.
platforms:
  - name: cloud
    clocksource: hpet
