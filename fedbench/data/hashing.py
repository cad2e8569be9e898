"""Categories as small numbers, so that sites can count them together without naming them."""

# Few enough that thousands of possible host names share each code, and enough that common categories rarely do.
CODES = 4096


def code_of(category: str) -> int:
    """From 1 to `CODES` − 1, or 0 for the empty text of a missing value.

    Stored models depend on it. The hash is MurmurHash3, since onnxruntime has that one too.
    """
    from sklearn.utils import murmurhash3_32  # slow to import

    if not category:
        return 0
    return 1 + int(murmurhash3_32(category.encode("utf-8", "surrogatepass"), positive=True)) % (CODES - 1)


def code_name(code: int) -> str:
    """What stands for a category in a model."""
    return f"#{code}" if code else ""
