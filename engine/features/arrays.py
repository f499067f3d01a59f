"""Arrays in JSON. A dataclass whose arrays are annotated with their shapes is saved and checked by pydantic."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
from pydantic import BeforeValidator, TypeAdapter, ValidationInfo
from pydantic_core import core_schema

T = TypeVar("T")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


@dataclass(frozen=True)
class Array:
    """Finite numbers. A name in `shape` is a length that the caller gives, or that the first array to use it sets."""

    shape: tuple[str | int, ...]
    positive: bool = False
    ascending: bool = False
    logarithm: bool = False  # null stands for minus infinity

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        writing = core_schema.plain_serializer_function_ser_schema(self._write)
        return core_schema.with_info_plain_validator_function(self._read, serialization=writing)

    def _write(self, array: np.ndarray) -> Any:
        return [value if value > -np.inf else None for value in array.tolist()] if self.logarithm else array.tolist()

    def _read(self, given: Any, info: ValidationInfo) -> np.ndarray:
        lengths: dict[str | int, int] = info.context or {}
        absent = [value is None for value in given] if self.logarithm and isinstance(given, list) else []
        try:
            found = np.array(
                [0 if value is None else value for value in given] if 0 < sum(absent) < len(absent) else given
            )
        except ValueError:
            raise ValueError("should be an even table of numbers") from None
        fits = found.ndim == len(self.shape) and all(
            length == (size if isinstance(size, int) else lengths.setdefault(size, length))
            for size, length in zip(self.shape, found.shape, strict=True)
        )
        if not (found.dtype.kind in "if" and fits and given != [] and np.isfinite(found).all()):
            sizes = (str(size if isinstance(size, int) else lengths.get(size, "some")) for size in self.shape)
            raise ValueError(f"should be {' by '.join(sizes)} finite numbers")
        if self.positive and (found <= 0).any():
            raise ValueError("should be above 0")
        if self.ascending and (np.diff(found) < 0).any():
            raise ValueError("should be in ascending order")
        return np.where(absent or False, -np.inf, found)


def separate_lengths(*names: str) -> BeforeValidator:
    """For an item of a list, whose arrays need not share these lengths with the other items'."""

    def forget(value: Any, info: ValidationInfo) -> Any:
        for name in names:
            (info.context or {}).pop(name, None)
        return value

    return BeforeValidator(forget)


def to_json_values(value: Any) -> dict[str, Any]:
    return _adapter(type(value)).dump_python(value, mode="json")


def from_json_values(kind: type[T], values: Any, **lengths: int) -> T:
    """Raises pydantic's ValidationError."""
    return _adapter(kind).validate_python(values, context=lengths)
