---
# Edit changelog.yaml, then write CHANGELOG.rst with: scripts/env antsibull-changelog generate
title: timekeeping.linux
changes_file: changelog.yaml
changes_format: combined
output:
  - file: CHANGELOG.rst
    format: rst
keep_fragments: false
notesdir: fragments
prelude_section_name: release_summary
prelude_section_title: Release Summary
use_fqcn: true
changelog_nice_yaml: true
sections:
  - [breaking_changes, Breaking Changes / Porting Guide]
  - [major_changes, Major Changes]
  - [minor_changes, Minor Changes]
  - [deprecated_features, Deprecated Features]
  - [removed_features, Removed Features (previously deprecated)]
  - [security_fixes, Security Fixes]
  - [bugfixes, Bugfixes]
  - [known_issues, Known Issues]
