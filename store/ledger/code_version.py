"""A digest of all the code that a saved projection could depend on, so that no version is raised by hand."""

import re
import sys
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib import metadata
from pathlib import Path

_PACKAGES = [Path(__file__).parents[2] / name for name in ("schema", "store")]


@cache
def code_version() -> str:
    """Call it at start-up, before an upgrade can replace the files of the code that is running."""
    digest = sha256(f"{sys.version} {sys.byteorder} {_library_versions()}".encode())
    for package in _PACKAGES:
        for path in sorted(package.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def _library_versions() -> list[str]:
    versions: list[str] = []
    for requirement in metadata.requires("finagent-memory") or ():
        if "extra ==" not in requirement:
            with suppress(metadata.PackageNotFoundError):  # It is for another platform.
                versions.append(metadata.version(re.split(r"[^\w.-]", requirement)[0]))
    return versions
