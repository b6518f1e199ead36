"""Write a file so that a failure leaves the old one whole."""

import os
import shutil
import uuid
from pathlib import Path


def return_or_write(text: str, path: str | os.PathLike[str] | None) -> str | None:
    if path is None:
        return text
    target = Path(path).expanduser().resolve()  # write through a link, rather than replace it
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_text(text, encoding="utf-8")
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
    return None
