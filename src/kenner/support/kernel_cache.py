"""Numba's cache of compiled kernels, made to bear a read-only or a full disk."""

from contextlib import suppress
from typing import Any

from numba.core import caching


class _ReadOnly:
    def ensure_cache_path(self) -> None:
        """Numba passes over a folder that it cannot write, and fails if none is left."""


class _ReadOnlyChosen(_ReadOnly, caching.UserProvidedCacheLocator): ...


class _ReadOnlyInTree(_ReadOnly, caching.InTreeCacheLocator): ...


class _Locating(caching.CompileResultCacheImpl):
    _locator_classes = [  # noqa: RUF012
        *caching.CompileResultCacheImpl._locator_classes,
        _ReadOnlyChosen,
        _ReadOnlyInTree,
    ]


class KernelCache(caching.FunctionCache):
    """With no writable folder it still reads what was compiled when an image was built."""

    _impl_class = _Locating

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            with suppress(OSError):
                self.flush()  # its index may now name a file from an older release
