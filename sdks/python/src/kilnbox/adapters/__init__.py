"""Kilnbox as the sandbox of other frameworks. Each module needs its framework, which an extra of this package installs."""
