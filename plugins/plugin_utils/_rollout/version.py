"""The collection's own version."""

import json
from pathlib import Path

from ansible.module_utils.common.yaml import yaml_load

ROOT = Path(__file__).parents[3]


def collection_version() -> str | None:
    """An installed collection has a manifest, and a checkout has galaxy.yml."""
    if (manifest := ROOT / "MANIFEST.json").exists():
        return str(json.loads(manifest.read_bytes())["collection_info"]["version"])
    if (galaxy := ROOT / "galaxy.yml").exists():
        return str(yaml_load(galaxy.read_bytes())["version"])
    return None
