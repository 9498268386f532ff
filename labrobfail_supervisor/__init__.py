"""Failure supervision for a robot arm in a chemistry lab."""

from pkgutil import extend_path

# A checkout finds the generated msg and srv modules in the installed copy of this package.
__path__ = extend_path(__path__, __name__)
__version__ = "0.2.0"
