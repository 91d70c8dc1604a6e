"""An infinite trace in finite form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kenner.logic.parsing import spelt
from kenner.support.errors import InputError

Position = Mapping[str, bool]  # an atom that it leaves out may be true or false


@dataclass(frozen=True)
class Trace:
    """The positions of `prefix`, and then those of `loop` for ever."""

    prefix: Sequence[Position]
    loop: Sequence[Position]

    def __post_init__(self) -> None:
        if not self.loop:
            raise InputError("a trace needs at least one position in its loop.")

    @property
    def positions(self) -> list[Position]:
        return [*self.prefix, *self.loop]

    def after(self, place: int) -> int:
        """The place in `positions` that follows `place`."""
        return place + 1 if place + 1 < len(self.prefix) + len(self.loop) else len(self.prefix)

    def shortened(self) -> "Trace":
        """The same trace, with a prefix that does not end as the loop does."""
        prefix, loop = list(self.prefix), list(self.loop)
        while prefix and prefix[-1] == loop[-1]:
            loop = [prefix.pop(), *loop[:-1]]
        return Trace(prefix, loop)

    def __str__(self) -> str:
        """Such as `a & !b; cycle{b; true}`."""
        loop = f"cycle{{{'; '.join(map(position_text, self.loop))}}}"
        return "; ".join([*map(position_text, self.prefix), loop])


def position_text(position: Position) -> str:
    literals = ("!" * (not value) + spelt(atom) for atom, value in sorted(position.items()))
    return " & ".join(literals) or "true"
