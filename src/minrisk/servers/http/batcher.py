"""Deciding together the single rows that arrive together."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeAlias

from minrisk.servers.http.decider import Row, Wanted
from minrisk.servers.http.refusal import Refusal

_Waiting: TypeAlias = list[tuple[Any, "asyncio.Future[Row]"]]


class Batcher:
    """For rows that have no compiled way, as texts and amounts: a batch pays NumPy's calls once.

    No row waits for company: a batch is the requests that the event loop has read already.
    """

    def __init__(self, decide: Callable[[list[Any], Wanted], list[Row]]) -> None:
        self._decide = decide
        self._waiting: dict[Wanted, _Waiting] = {}

    async def __call__(self, row: Any, wanted: Wanted) -> Row:
        loop = asyncio.get_running_loop()
        if wanted not in self._waiting:
            self._waiting[wanted] = []
            loop.call_soon(lambda: self._answer(self._waiting.pop(wanted), wanted))
        answer: asyncio.Future[Row] = loop.create_future()
        self._waiting[wanted].append((row, answer))
        return await answer

    def _answer(self, waiting: _Waiting, wanted: Wanted) -> None:
        if not (waiting := [(row, future) for row, future in waiting if not future.done()]):
            return  # all were cancelled, as the server stopped
        try:
            answers = self._decide([row for row, _ in waiting], wanted)
        except Exception as error:
            if waiting[1:]:  # one client's bad row must not refuse another's
                for each in waiting:
                    self._answer([each], wanted)
                return
            if isinstance(error, Refusal):
                error.row = None
            waiting[0][1].set_exception(error)
        else:
            for (_, future), answer in zip(waiting, answers, strict=True):
                future.set_result(answer)
