"""The one way to write a file: checked, beside its target, and renamed only once it is whole."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedWriter, FileIO

from minrisk.atomic.checks import check_output, is_stream
from minrisk.atomic.temporary import removed_after
from minrisk.errors import MinriskError, Notice, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing_extensions import Buffer


class NamedFile(FileIO):
    """An open file whose failures to write are worded, under the name that the user knows.

    Write to it through a `BufferedWriter`, which goes on after a short write, and so meets the
    error that caused it.
    """

    def __init__(self, descriptor: int, name: str, closefd: bool = True) -> None:
        super().__init__(descriptor, "wb", closefd)
        self.name = name

    def write(self, data: "Buffer") -> int:
        with writing(self.name):
            return super().write(data)


@contextmanager
def writing(name: str, failure: type[Exception] = OSError) -> Iterator[None]:
    """Word the system's failure to write the file `name`, or a library's `failure`."""
    try:
        yield
    except BrokenPipeError:  # the reader has gone, which is no failure of ours
        raise
    except (OSError, failure) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        kept = os.path.isfile(name) and not is_stream(name)
        raise MinriskError(
            f"Cannot write {name}: {cause}." + " The earlier file is unchanged." * kept
        ) from None


@contextmanager
def replacing(
    path: str | os.PathLike[str], mode: int = 0o666, kind: str | None = None
) -> Iterator[BufferedWriter]:
    """Yield a file beside `path` that takes its place once the block ends without an error.

    `kind` says what is written, as in `checks.KINDS`, since no other kind of file is replaced.
    A new file gets `mode` less the umask; an existing one keeps its permissions.
    """
    name = os.fspath(path)
    if is_stream(name):
        with _opened(name, os.O_APPEND, mode, name) as stream:
            yield stream
        return
    check_output(name, kind)
    target = os.path.realpath(name)
    with removed_after(_draft_beside(target)) as draft:
        with _opened(draft, os.O_CREAT | os.O_EXCL, mode, name) as file:
            with writing(name), suppress(FileNotFoundError):
                os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
            yield file
            file.flush()
            with writing(name):
                os.fsync(file.fileno())
        check_output(name, kind)  # the work itself may have put a file there, such as a store
        with writing(name):
            os.replace(draft, target)


@contextmanager
def filling(folder: str) -> Iterator[str]:
    """Yield a folder beside `folder` that takes its name once the block ends without an error."""
    target = os.path.realpath(folder)
    if os.path.exists(target) and os.listdir(target):
        raise MinriskError(f"The folder {folder} is not empty. Name a new one.")
    with removed_after(_draft_beside(target)) as draft:
        with writing(folder):
            os.mkdir(draft)
        yield draft
        os.replace(draft, target)


@contextmanager
def locked(path: str) -> Iterator[None]:
    """Take turns with other processes that read this file and then replace it.

    The lock is on the file itself, so no lock file is left behind, even by a crash.
    """
    while os.name == "posix" and os.path.isfile(path):
        import fcntl

        # NFS gives the lock only to a file that is open for writing.
        with open(path, "r+b" if os.access(path, os.W_OK) else "rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                warn(f"Waiting for another process to finish with {path}.", Notice)
                fcntl.flock(file, fcntl.LOCK_EX)
            except OSError:  # a file system without locks
                break
            # Whoever had the lock has most likely put a new file in this one's place.
            if os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                yield
                return
    yield


@contextmanager
def _opened(path: str, flags: int, mode: int, name: str) -> Iterator[BufferedWriter]:
    with writing(name):
        raw = NamedFile(os.open(path, os.O_WRONLY | getattr(os, "O_BINARY", 0) | flags, mode), name)
    with raw:  # closing this first drops what is buffered, so a second error cannot hide the first
        file: BufferedWriter = BufferedWriter(raw)
        yield file
        file.flush()


def _draft_beside(target: str) -> str:
    return os.path.join(os.path.dirname(target), f".minrisk-{os.urandom(6).hex()}.tmp")
