"""Records that pydantic checks, since any of them may have come from a stranger's link or bundle."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from engine.errors import FourfoldError, unknown


class MalformedRecordError(FourfoldError):
    """A record of the wrong shape, as opposed to one with a value that this version refuses."""


class Record(BaseModel):
    """Frozen, and checked when it is made. Unknown keys are ignored, so a later version may add some."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    def __init__(self, /, **values: Any) -> None:
        with validation_errors_of(type(self).__name__.lower()):
            super().__init__(**values)

    def replace(self, **changes: Any) -> Self:
        return type(self)(**dict(self) | changes)

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    @classmethod
    def from_dict(cls, values: Any) -> Self:
        with validation_errors_of(cls.__name__.lower()):
            return cls.model_validate(values)


@contextmanager
def validation_errors_of(what: str) -> Iterator[None]:
    """Turn pydantic's first complaint into one message, or let a validator's own through."""
    try:
        yield
    except ValidationError as failure:
        error = failure.errors()[0]
        if isinstance(cause := error.get("ctx", {}).get("error"), FourfoldError):
            raise cause from None
        part = f"'{'.'.join(map(str, error['loc']))}' of this" if error["loc"] else "This"
        raise MalformedRecordError(f"{part} {what} is not valid. {error['msg']}.") from None


def text(what: str, most: int, needed: bool = True) -> AfterValidator:
    """The check of something that a person types. pydantic's own limits would refuse a lone surrogate."""

    def check(value: str) -> str:
        if needed and not value.strip():
            raise FourfoldError(f"The {what} is empty. Write one and try again.")
        if len(value) > most:
            raise FourfoldError(f"The {what} has {len(value):,} characters and the limit is {most:,}. Shorten it.")
        return value

    return AfterValidator(check)


def one_of(what: str, known: Mapping[str, Any]) -> AfterValidator:
    """`known` is read at each check, so it may be a registry that is still growing."""

    def check(name: str) -> str:
        if name not in known:
            raise unknown(what, name, known)
        return name

    return AfterValidator(check)
