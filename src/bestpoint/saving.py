"""Files are written whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft path that takes the place of `path` once the block has finished.

    The draft lies beside its target, so it gets the access rights that the folder gives to any new file.
    """
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder", str(Path(path).parent))
    draft = target.with_name(f".bestpoint-{secrets.token_hex(8)}{target.suffix}")
    try:
        if target.exists() and not target.is_file():  # a device or a pipe must not be renamed over
            yield Path(path)
            return
        mode = target.stat().st_mode if target.exists() else 0o666
        draft.touch(mode & 0o777 | 0o600, exist_ok=False)  # never more widely readable than the target
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        if draft.exists():
            draft.unlink()
