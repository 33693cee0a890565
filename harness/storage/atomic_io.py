"""Write files whole or not at all, and arrays without pickles."""

import contextlib
import io
import json
import os
import uuid
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness.exceptions import StorageError

METADATA_ENTRY = "facts"


@dataclass(frozen=True)
class Bundle:
    """The content of an .npz file: JSON `metadata`, and named `arrays`."""

    metadata: Any
    arrays: Mapping[str, Any]

    def to_bytes(self) -> bytes:
        """Return the bytes of the file."""
        encoded_metadata = np.frombuffer(json.dumps(self.metadata).encode(), np.uint8)
        entries: dict[str, Any] = {METADATA_ENTRY: encoded_metadata, **self.arrays}
        buffer = io.BytesIO()
        np.savez(buffer, **entries)
        return buffer.getvalue()


def read_bundle(path: Path) -> Bundle | None:
    """Return the content of an .npz file, or None if it is absent or damaged."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        metadata = json.loads(arrays.pop(METADATA_ENTRY).tobytes())
    except (FileNotFoundError, zipfile.BadZipFile, EOFError, KeyError, ValueError):
        return None
    return Bundle(metadata, arrays)


def write_atomically(path: Path, content: bytes | str, temporary_directory: Path) -> None:
    """Write a file so that after a crash or a full disk it has its old content or the new.

    Parameters
    ----------
    path : Path
    content : bytes or str
    temporary_directory : Path
        A directory on the same file system as `path`.
    """
    if isinstance(content, str):
        content = content.encode()
    temporary_path = temporary_directory / uuid.uuid4().hex
    try:
        temporary_directory.mkdir(parents=True, exist_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        with temporary_path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            temporary_path.unlink()
        raise make_write_error(path, error) from error


def make_write_error(path: Path, error: OSError) -> StorageError:
    """Return the error for a failed write to `path`."""
    return StorageError(
        f"Cannot write {path}: {error.strerror}. Finished work is kept: resolve the cause, then "
        "run the same command again."
    )
