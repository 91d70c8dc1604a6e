"""The one reader and writer of saved files: safetensors, with JSON and a format number.

Files are read and never mapped, so nothing that is done to a file can harm what was loaded.
"""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from polars.exceptions import PolarsError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from kenner.io.schema import Record, Stored
from kenner.support.errors import InputError, ModelFileError, OutputError
from kenner.support.files import PathLike, replacing, stamp
from kenner.support.forks import check_not_forked

T = TypeVar("T")


@dataclass(frozen=True)
class FileKind:
    name: str
    mark: str  # the metadata key that holds the format number, and tells this kind from the others
    command: str  # that makes such a file
    format: int = 1
    contents_key: str = "contents"
    has_checksum: bool = False

    def save(self, path: PathLike, schema: Record[T], value: T) -> None:
        check_not_forked()
        self.write(path, *schema.dump(value))

    def load(self, path: PathLike, schema: Record[T], **sizes: int) -> T:
        with self.opened(path) as stored:
            return schema.load(stored.contents, stored.arrays, **sizes)

    def write(self, path: PathLike, contents: Any, arrays: Mapping[str, np.ndarray]) -> None:
        """An existing file is replaced whole or not at all."""
        # The library writes an array's memory as it lies.
        in_order = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        metadata = {self.mark: str(self.format), self.contents_key: json.dumps(contents)}
        if self.has_checksum:
            metadata["crc32"] = checksum(metadata[self.contents_key], in_order)
        with replacing(path) as draft:
            try:
                save_file(in_order, draft, metadata)
            except SafetensorError as error:
                raise OutputError(
                    f"cannot write {path}: {error}. Check that the disk has room."
                ) from error

    @contextmanager
    def opened(self, path: PathLike) -> Iterator[Stored]:
        """What fails in the block is laid to the file."""
        check_not_forked()
        metadata, arrays = self._read(path)
        try:
            text = metadata[self.contents_key]
            if self.has_checksum and checksum(text, arrays) != metadata.get("crc32"):
                raise ValueError("its contents do not match its checksum")
            yield Stored(json.loads(text), arrays)
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, PolarsError) as error:
            raise ModelFileError(f"{path} is damaged: {error}. {self._remedy}") from error

    def metadata(self, path: PathLike) -> dict[str, str]:
        """Without reading the arrays. It is empty unless `path` is a file of this kind."""
        try:
            if not Path(path).is_file():  # opening a pipe would use it up
                return {}
            with safe_open(path, "np", backend="pread") as file:
                found = file.metadata() or {}
        except (OSError, SafetensorError):
            return {}
        return found if self.mark in found else {}

    def holds(self, path: PathLike) -> bool:
        return bool(self.metadata(path))

    @property
    def _remedy(self) -> str:
        return f"Restore it from a copy, or make it again with `kenner {self.command}`."

    def _read(self, path: PathLike) -> tuple[dict[str, str], dict[str, np.ndarray]]:
        try:
            # Python's own `open` says why it fails, and stays with the file if that is renamed.
            with Path(path).open("rb") as held, safe_open(path, "np", backend="pread") as file:
                before, metadata = stamp(held.fileno()), file.metadata() or {}
                self._check_format(path, metadata.get(self.mark, ""))
                arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
                if stamp(held.fileno()) != before:
                    raise ModelFileError(f"{path} was overwritten while it was read. Try again.")
        except OSError as error:
            raise ModelFileError(
                f"cannot open the {self.name} {path}: {error.strerror or error}. "
                f"Check the path, or run `kenner {self.command}`."
            ) from error
        except (SafetensorError, TypeError) as error:  # the latter for a type that NumPy lacks
            raise ModelFileError(
                f"{path} is not a whole kenner {self.name}: it is cut off, damaged or another "
                f"kind of file ({error}). {self._remedy}"
            ) from error
        return metadata, arrays

    def _check_format(self, path: PathLike, version: str) -> None:
        if not version.isdecimal():
            raise ModelFileError(
                f"{path} is not a kenner {self.name}. "
                f"Give a file that `kenner {self.command}` wrote."
            )
        if int(version) > self.format:
            raise ModelFileError(
                f"{path} has {self.name} format {version}, which is newer than this release's "
                f"{self.format}. Upgrade kenner."
            )


MODEL = FileKind("model", "kenner_format", "fit", format=4, has_checksum=True)
STAGE = FileKind("checkpoint", "kenner_stage_format", "fit --checkpoint")
CHECKPOINT = FileKind("checkpoint", "kenner_checkpoint_format", "fit --checkpoint")
INDEX = FileKind("index", "kenner_index_format", "index")
TUNING = FileKind("tuning", "kenner_tuning_format", "ask --learn")
PHRASEBOOK = FileKind("phrasebook", "kenner_phrasebook", "ask --learn")
LINKER = FileKind("linker", "kenner_linker_format", "fit-linker")
TRIE = FileKind("trie", "kenner_trie_format", "link --trie")
EXTRACTOR = FileKind("extractor", "kenner_extractor_format", "fit-extractor")
WRITER = FileKind("writer", "kenner_writer_format", "fit-writer")
LTL = FileKind("LTL model", "kenner_ltl_format", "ltl train", contents_key="settings")


def checksum(contents: str, arrays: Mapping[str, np.ndarray]) -> str:
    crc = zlib.crc32(contents.encode())
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(f"{name}{array.dtype.str}{array.shape}".encode(), crc)
        crc = zlib.crc32(array.reshape(-1).view(np.uint8).data, crc)
    return f"{crc:08x}"
