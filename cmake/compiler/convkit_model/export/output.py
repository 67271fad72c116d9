"""Writes an export's folder, without harm to any file that is the user's."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from ..errors import require

LISTING = ".convkit-files"


def earlier_files(folder: Path, name: str) -> list[Path]:
    """Those of this model's last export, to a folder that must otherwise be new or empty."""
    listing = folder / LISTING
    if not listing.is_file():
        is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
        require(is_free, f"{folder} is in use: export to a new folder, or to an empty one")
        return []
    owner, *names = listing.read_text("utf-8", "replace").splitlines() or [""]
    require(owner == name, f"{folder} has another model's export: give each its own folder")
    files = (folder / each for each in names)
    return [file for file in files if file.resolve().is_relative_to(folder.resolve())]


def replace_export(folder: Path, name: str, staged: Path) -> None:
    names = sorted(
        path.relative_to(staged).as_posix() for path in staged.rglob("*") if path.is_file()
    )
    earlier = earlier_files(folder, name)
    for file in (folder / each for each in names):
        require(file in earlier or not file.exists(), f"it would overwrite {file}, which is yours")
    for file in earlier:
        file.unlink(missing_ok=True)
        with suppress(OSError):  # It stops at the first folder that is not empty.
            os.removedirs(file.parent)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / LISTING).write_text("\n".join([name, *names]) + "\n")
    for each in names:
        (folder / each).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(staged / each, folder / each)
