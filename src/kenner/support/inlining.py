"""Functions that are compiled only as a part of the kernels that call them.

Numba gives each jitted function a Python wrapper, optimises it and makes machine code for it, and
does the last two again in every caller. This spares all that.
"""

from collections.abc import Callable, Mapping
from functools import cache, wraps
from typing import Any

from numba.core import compiler, types
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin


class _LinkedOnly(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Its callers do."""

    def _finalize_final_module(self) -> None:
        self._finalized = True  # without machine code


def inlined(
    function: Callable[..., Any], alone: Callable[..., Any], options: Mapping[str, Any]
) -> Callable[..., Any]:
    """A stand-in that is `function` within a kernel, and `alone` when Python calls it."""

    @wraps(function)
    def stand_in(*arguments: Any) -> Any:
        return alone(*arguments)

    @cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        flags: Any = compiler.Flags()
        target = cpu_target.target_context
        cpu_target.options.parse_as_flags(flags, {**options, "nopython": True, "forceinline": True})
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        library = _LinkedOnly(target.codegen(), function.__qualname__)
        return compiler.compile_extra(
            cpu_target.typing_context, target, function, arguments, None, flags, {}, library
        )

    class Typing(AbstractTemplate):
        key = staticmethod(stand_in)

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            return None if keywords else compiled(tuple(map(_widened, arguments))).signature

    infer_global(stand_in, types.Function(Typing))

    @lower_builtin(stand_in, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        own = compiled(signature.args)
        context.add_linking_libs([own.library])
        return context.call_internal(builder, own.fndesc, signature, arguments)

    return stand_in


def _widened(kind: Any) -> Any:
    """All whole numbers share one compilation. Numba's arithmetic widens them anyway."""
    kind = types.unliteral(kind)
    return types.int64 if kind in types.signed_domain else kind
