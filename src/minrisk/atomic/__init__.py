"""The one way to write a file: checked, beside its target, and renamed only once it is whole."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedWriter, FileIO

from minrisk.atomic.checks import check_output, is_stream
from minrisk.atomic.temporary import removed_after
from minrisk.errors import MinriskError, Notice, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing_extensions import Buffer

_DRAFT = re.compile(r"\.minrisk-[0-9a-f]+\.tmp")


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
        message = f"Cannot write {name}: {cause}."
        if os.path.isfile(name) and not is_stream(name):
            message += " The earlier file is unchanged."
        raise MinriskError(message) from None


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
        with _open_named(name, os.O_APPEND, mode, name) as stream:
            yield stream
        return
    check_output(name, kind)
    target = os.path.realpath(name)
    with _draft_beside(target) as draft:
        with _open_named(draft, os.O_CREAT | os.O_EXCL, mode, name) as file:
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
    with _draft_beside(target) as draft:
        with writing(folder):
            os.mkdir(draft)
        yield draft
        os.replace(draft, target)


@contextmanager
def locked(path: str) -> Iterator[None]:
    """Take turns with other processes that read this file and then replace it."""
    if is_stream(path):
        yield
        return
    folder, name = os.path.split(os.path.realpath(path))
    lock = os.path.join(folder, f".{name}.lock")
    with ExitStack() as held:
        with suppress(OSError):  # a file system without locks, or a folder that cannot be written
            try:
                held.enter_context(_holding(lock, wait=False))
            except TimeoutError:
                warn(f"Waiting for another process to finish with {path}.", Notice)
                held.enter_context(_holding(lock, wait=True))
        yield


@contextmanager
def _holding(lock: str, wait: bool) -> Iterator[None]:
    """Hold a lock file, and remove it afterwards. The system frees a dead process's locks."""
    from filelock import FileLock

    os.stat(os.path.dirname(lock))  # filelock would make a folder that is not there
    with FileLock(lock, timeout=-1 if wait else 0, mode=0o666), removed_after(lock):
        yield


@contextmanager
def _open_named(path: str, flags: int, mode: int, name: str) -> Iterator[BufferedWriter]:
    with writing(name):
        raw = NamedFile(os.open(path, os.O_WRONLY | getattr(os, "O_BINARY", 0) | flags, mode), name)
    with raw:  # closing this first drops what is buffered, so a second error cannot hide the first
        file: BufferedWriter = BufferedWriter(raw)
        yield file
        file.flush()


@contextmanager
def _draft_beside(target: str) -> Iterator[str]:
    """Yield a name for a draft, once those that killed processes left in its folder are gone.

    A draft is locked for as long as its writer lives.
    """
    folder = os.path.dirname(target)
    with suppress(OSError):
        for found in filter(None, map(_DRAFT.match, os.listdir(folder))):
            left = os.path.join(folder, found[0])
            with suppress(OSError), _holding(f"{left}.lock", wait=False), removed_after(left):
                pass
    draft = os.path.join(folder, f".minrisk-{os.urandom(6).hex()}.tmp")
    with ExitStack() as held:
        with suppress(OSError):  # a file system without locks, where no draft is cleared either
            held.enter_context(_holding(f"{draft}.lock", wait=True))
        yield held.enter_context(removed_after(draft))
