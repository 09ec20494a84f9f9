"""The collection's version, for a host that has no galaxy.yml. A test keeps the two equal."""

VERSION = "3.0.0"
