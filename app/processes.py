"""Waiting for a process that is not our child."""

import time

import psutil


def wait_for_exit(process: psutil.Process, seconds: float) -> bool:
    """Whether the process ended in time. A zombie counts, because a container may never reap it."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            # A process shows as a zombie once its first thread ends; the others still hold its files.
            if not process.is_running() or (
                process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
            ):
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False
