"""A directory in which the harness overwrites and deletes only the files that it made."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from harness.exceptions import InputError, StorageError
from harness.storage.atomic_io import make_write_error, write_atomically

STATE_DIRECTORY = ".harness"


class OutputDirectory:
    """An output directory, with an index of the files that the harness wrote in it.

    Parameters
    ----------
    path : Path
    owned_files : collection of str
        Files that count as written by the harness although the index lacks them.
    """

    def __init__(self, path: Path, owned_files: Collection[str] = ()) -> None:
        self.path = path
        self.temporary_directory = path / STATE_DIRECTORY / "tmp"
        self._index_path = path / STATE_DIRECTORY / "files"
        self._owned_files = frozenset(owned_files)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Hold the directory for one command. The lock ends with the process."""
        lock = filelock.FileLock(self.path / STATE_DIRECTORY / "lock", blocking=False)
        try:
            self.temporary_directory.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"Another run is using {self.path}. Wait for it to end, or use another --out."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot use {self.path}: {error.strerror}. Choose another --out."
            ) from None
        try:
            shutil.rmtree(self.temporary_directory, ignore_errors=True)
            yield
        finally:
            lock.release()

    def list_owned_files(self) -> set[str]:
        """Return the relative paths of the files that the harness wrote."""
        owned_files = set(self._owned_files)
        if self._index_path.exists():
            owned_files.update(self._index_path.read_text("utf-8").splitlines())
        return owned_files

    def check_no_foreign_files(self, names: Iterable[str]) -> None:
        """Raise an InputError if any of `names` exists and the harness did not write it."""
        owned_files = self.list_owned_files()
        for name in names:
            if os.path.lexists(self.path / name) and name not in owned_files:
                raise InputError(
                    f"{self.path} holds {name}, which this command would overwrite. Move it, or "
                    "use another --out."
                )

    def write(self, name: str, content: bytes | str) -> None:
        """Write the file with the relative path `name`, unless it is somebody else's."""
        path = self.path / name
        if name not in self.list_owned_files():
            if os.path.lexists(path):
                raise StorageError(
                    f"{path} was not written by the harness, so it is not overwritten. Move it, "
                    "then run the same command again."
                )
            self._add_to_index(name)
        write_atomically(path, content, self.temporary_directory)

    def remove(self, name: str) -> None:
        """Delete the top-level file `name`, if the harness wrote it."""
        owned_files = self.list_owned_files()
        if name in owned_files:
            self.remove_outdated_files("", owned_files - {name})

    def remove_outdated_files(self, subdirectory: str, current_names: Collection[str]) -> None:
        """Delete the harness's files in `subdirectory` that are not among `current_names`."""
        owned_files = self.list_owned_files()
        # The directory is listed, so that an edited index cannot point outside it.
        for path in list((self.path / subdirectory).glob("*")):
            name = path.relative_to(self.path).as_posix()
            if name in owned_files and name not in current_names:
                path.unlink()
                owned_files.remove(name)
        index_text = "".join(f"{name}\n" for name in sorted(owned_files))
        write_atomically(self._index_path, index_text, self.temporary_directory)

    def _add_to_index(self, name: str) -> None:
        try:
            self._index_path.parent.mkdir(parents=True, exist_ok=True)
            with self._index_path.open("a", encoding="utf-8") as index:
                index.write(f"{name}\n")
        except OSError as error:
            raise make_write_error(self._index_path, error) from error
