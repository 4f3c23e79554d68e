"""`NamedTuple` without `typing`, whose import and checks would slow a delivery by a tenth."""

from collections import namedtuple

__all__ = ["NamedTuple"]

TYPE_CHECKING = False  # type checkers take it as true
if TYPE_CHECKING:
    from typing import NamedTuple
else:

    class _Fields(type):
        """Makes each subclass a `collections.namedtuple` of its annotated names."""

        def __new__(cls, name, bases, namespace):
            if not bases:
                return super().__new__(cls, name, bases, namespace)
            fields = type(name, (), namespace).__annotations__
            defaults = [namespace.pop(field) for field in fields if field in namespace]
            base = namedtuple(name, fields, defaults=defaults)
            return type(name, (base,), {**namespace, "__slots__": ()})

    class NamedTuple(metaclass=_Fields):
        pass
