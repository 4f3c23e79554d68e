"""The model that is in service, which follows its file."""

import os
from hashlib import sha256

from minrisk.errors import MinriskError, Notice, warn
from minrisk.servers.http.decider import Decider
from minrisk.table import api

_FINGERPRINT = 12  # hex digits: enough to tell a service's models apart, and short enough to read


class ModelFile:
    """Looks at the file before each request, so none that follows a replacement gets the old model.

    A look takes microseconds. Requests wait while a new file is read, and none is dropped.
    """

    def __init__(self, path: str, reason_codes: str | None = None) -> None:
        self._path, self._reason_codes = path, reason_codes
        self._stamp, self._decider = self._look(), self._load()
        self.is_stale = False  # whether the file now holds something that could not be used

    def current(self) -> Decider:
        if (stamp := self._look()) != self._stamp:
            self._stamp = stamp  # taken first, so that a write during the load is noticed next time
            self._take_up()
        return self._decider

    def _take_up(self) -> None:
        try:
            self._decider, self.is_stale = self._load(), False
        except (MinriskError, OSError, MemoryError) as error:
            self.is_stale = True
            warn(f"Still serving the model {self._decider.fingerprint}. {error}")
        else:
            warn(f"Now serving the model {self._decider.fingerprint}.", Notice)

    def _look(self) -> tuple[int, ...]:
        try:
            found = os.stat(self._path)
        except OSError:
            return ()
        return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns

    def _load(self) -> Decider:
        text = api.read(self._path)
        fingerprint = sha256(text).hexdigest()[:_FINGERPRINT]
        return Decider(api.parse(text, self._path), fingerprint, self._reason_codes)
