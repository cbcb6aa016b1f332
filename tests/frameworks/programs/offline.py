"""What the programs in this folder share. Each runs in its framework's environment, not in pytest's."""

import json
import sys
from pathlib import Path

CONCLUSION = "Keep the NVDA position small until the results are out"

_hosts = set()


def _refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    host = host.decode() if isinstance(host, bytes) else str(host)
    _hosts.add(host)
    if host != "127.0.0.1":
        raise OSError(f"The tests of frameworks may not reach {host}.")


def report(**findings):
    """The hosts are reported too, because a framework may swallow the refusal."""
    Path("report.json").write_text(json.dumps({"hosts": sorted(_hosts), **findings}))


sys.addaudithook(_refuse_other_hosts)
