"""Disks that can be filled without harm to the machine."""

import errno
import os
import resource
import shutil
import subprocess
from contextlib import contextmanager

# Linux lets any user mount a tmpfs inside new user and mount namespaces, unless the system forbids those.
_MOUNT_AND_RUN = 'mount -t tmpfs -o size="$1" tmpfs "$2" && shift 2 && exec "$@"'
_LARGEST_BYTES = 2**31


def on_small_disk(folder, size, command):
    """The command line to run `command` with a tmpfs of this size on `folder`, or None if not allowed."""
    start = ["unshare", "--map-root-user", "--mount", "sh", "-c", _MOUNT_AND_RUN, "sh", size, str(folder)]
    if shutil.which("unshare") and subprocess.run([*start, "true"], capture_output=True).returncode == 0:
        return [*start, *command]
    return None


@contextmanager
def filled(folder):
    """No byte is free on the small disk that is mounted on this folder."""
    assert os.path.ismount(folder) and shutil.disk_usage(folder).total <= _LARGEST_BYTES
    filler = folder / "filler"
    try:
        with filler.open("wb", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(2**20))
            except OSError as error:
                assert error.errno == errno.ENOSPC
        yield
    finally:
        filler.unlink()


def forbid_writes(pid):
    """The stand-in for a full disk: every write to a file fails, until the process is started again."""
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, 0))
