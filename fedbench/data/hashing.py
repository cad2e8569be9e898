"""Categories as small numbers, so that sites can count them together without naming them."""

from hashlib import blake2b

# Few enough that thousands of possible host names share each code, and enough that common categories rarely do.
CODES = 4096


def code_of(category: str) -> int:
    """From 1 to `CODES` − 1, or 0 for the empty text of a missing value. Stored models depend on it."""
    if not category:
        return 0
    digest = blake2b(category.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return 1 + int.from_bytes(digest, "little") % (CODES - 1)


def code_name(code: int) -> str:
    """What stands for a category in a model."""
    return f"#{code}" if code else ""
