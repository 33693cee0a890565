"""End a child process together with the processes that it started."""

import contextlib

import psutil


def kill_process_tree(pid: int) -> None:
    """Kill the process `pid` and its descendants. Those that have already ended are ignored."""
    with contextlib.suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
