"""Write a file so that a failure leaves the old one whole."""

import os
import shutil
import uuid
from pathlib import Path


def return_or_write(text: str, path: str | os.PathLike[str] | None) -> str | None:
    if path is None:
        return text
    given = Path(path).expanduser()
    target = given.resolve()  # write through a link, rather than replace it
    if given.exists() and not _can_be_replaced(target):
        given.write_text(text, encoding="utf-8")  # or be refused, as by open()
    elif target.parent.is_dir():
        _replace(target, text)
    else:
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    return None


def _can_be_replaced(target: Path) -> bool:
    """Whether a new file in its place comes to the same as writing into it.

    Not so for a pipe, a device, a read-only file or folder, or a file with a second hard link.
    """
    is_writable = os.access(target, os.W_OK) and os.access(target.parent, os.W_OK)
    return target.is_file() and is_writable and target.stat().st_nlink == 1


def _replace(target: Path, text: str) -> None:
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_text(text, encoding="utf-8")
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
