"""Libraries that a plain install leaves out."""

import shlex
import sys

from fedbench.core.errors import InputError


def not_installed(needs: str, *packages: str) -> InputError:
    """The command names this interpreter, since a bare `pip` is another's unless the environment is activated."""
    return InputError(f"{needs}. Install it with: {shlex.join([sys.executable, '-m', 'pip', 'install', *packages])}")
