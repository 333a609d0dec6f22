"""A file's bytes and text, or a message that says why not."""

import io
import stat
from pathlib import Path

from oco_jax.errors import InputError


def read_file(path: Path, limit: int) -> bytes:
    try:
        status = path.stat()
        if stat.S_ISREG(status.st_mode) and status.st_size <= limit:
            return path.read_bytes()
        reason = f"it is over the limit of {limit >> 20} MiB" if status.st_size > limit else "it is not a file"
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error)
    # In a quoted Windows path, the \t of "data\table.csv" has become a tab.
    shown = path if str(path).isprintable() else f"{str(path)!r} (write / between folders)"
    raise InputError(f"cannot read {shown}: {reason}")


def decoded(content: bytes, origin: str) -> str:
    """The text, without a byte-order mark and with plain newlines."""
    try:
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise InputError(f"{origin} is not UTF-8 text; save it as UTF-8")
    return text
