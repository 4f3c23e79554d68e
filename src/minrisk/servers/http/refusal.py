"""Why a request gets no decision."""

from dataclasses import dataclass
from http import HTTPStatus


@dataclass
class Refusal(Exception):
    """`field` is the column or the option at fault, and `row` its place in a list, from 0."""

    error: str
    field: str | None = None
    row: int | None = None
    status: HTTPStatus = HTTPStatus.UNPROCESSABLE_ENTITY
