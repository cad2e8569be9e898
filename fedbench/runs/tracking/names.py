"""Users' names as MLflow's keys, which take few characters. A changed name gets a suffix, so that no two become one."""

import re
from hashlib import sha256


def safe_name(name: str) -> str:
    """One part of a metric's key, such as a class or a site."""
    return _marked(re.sub(r"[^\w -]", "_", name)[:100], name)


def safe_key(key: str) -> str:
    """A setting's dotted path, which may hold the name of a site, a class or a column."""
    return _marked(re.sub(r"[^\w .-]", "_", key)[:200], key)


def _marked(safe: str, name: str) -> str:
    return safe if safe == name else f"{safe}_{sha256(name.encode()).hexdigest()[:4]}"
