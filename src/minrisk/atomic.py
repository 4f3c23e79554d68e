"""Writing a file so that a failure leaves the earlier one intact."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedWriter

from minrisk.errors import MinriskError


@contextmanager
def replacing(path: str | os.PathLike[str], mode: int = 0o666) -> Iterator[BufferedWriter]:
    """Yield a file beside `path` that takes its place once the block ends without an error.

    A new file gets `mode` less the umask; an existing one keeps its permissions.
    """
    if os.path.exists(path) and not os.path.isfile(path):
        # A device or a pipe, such as /dev/stdout, can be written but must not be replaced.
        with open(path, "wb") as stream:
            yield stream
        return
    target = os.path.realpath(path)
    draft = _draft_beside(target)
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    except OSError as error:
        raise MinriskError(f"Cannot write {os.fspath(path)}: {error.strerror}.") from None
    try:
        with open(descriptor, "wb") as file:
            with suppress(FileNotFoundError):
                os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except BaseException:
        with suppress(FileNotFoundError):
            os.unlink(draft)
        raise


@contextmanager
def filling(folder: str) -> Iterator[str]:
    """Yield a folder beside `folder` that takes its name once the block ends without an error."""
    import shutil

    target = os.path.realpath(folder)
    if os.path.exists(target) and os.listdir(target):
        raise MinriskError(f"The folder {folder} is not empty. Name a new one.")
    draft = _draft_beside(target)
    os.mkdir(draft)
    try:
        yield draft
        os.replace(draft, target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _draft_beside(target: str) -> str:
    return os.path.join(os.path.dirname(target), f".minrisk-{os.urandom(6).hex()}.tmp")
