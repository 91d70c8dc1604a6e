"""Settings given by name, checked against the annotations of a dataclass."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args, get_origin
from typing import get_type_hints as hints_of

from kenner.support.errors import InputError

Settings = TypeVar("Settings")


class Between(NamedTuple):
    lowest: float
    highest: float


Count = Annotated[int, Between(1, 1_000_000)]
Width = Annotated[int, Between(1, 10_000)]
Amount = Annotated[float, Between(0, 1e6)]
Rate = Annotated[float, Between(1e-12, 1e30)]
Share = Annotated[float, Between(0, 0.99)]

_FLAGS = {"true": True, "yes": True, "false": False, "no": False}


def parse_settings(kind: type[Settings], given: Mapping[str, Any], **defaults: Any) -> Settings:
    """A `kind` from values or their text. `defaults` replace those of the dataclass."""
    hints = hints_of(kind, include_extras=True)
    values = {}
    for spelt, value in given.items():
        if (name := spelt.replace("-", "_")) not in hints:
            raise InputError(f"unknown setting {spelt!r}. Choose from: {', '.join(sorted(hints))}")
        values[name] = _convert(name, str(value).strip(), hints[name])
    return kind(**defaults | values)


def _convert(name: str, text: str, hint: Any) -> Any:
    if hint is str:
        return text
    if get_origin(hint) is Annotated:
        number, (lowest, highest) = get_args(hint)
        wanted = f"a {'whole ' * (number is int)}number from {lowest:,} to {highest:,}"
        try:
            if lowest <= number(text) <= highest:
                return number(text)
        except ValueError:
            pass
    else:
        choices = {c: c for c in get_args(hint)} if get_origin(hint) is Literal else _FLAGS
        wanted = f"one of: {', '.join(choices)}"
        if text.lower() in choices:
            return choices[text.lower()]
    raise InputError(f"the setting {name} cannot be {text!r}. It must be {wanted}")


def checked_seed(seed: int) -> int:
    if not 0 <= seed < 2**31:
        raise InputError(f"--seed must be between 0 and {2**31 - 1}, not {seed}.")
    return seed
