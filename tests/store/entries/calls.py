"""Short forms of the calls for files, traces and lessons."""

import base64


async def read(actor, path, **options):
    body = (await actor.call("get_file", path=path, **options))["body"]
    return body if isinstance(body, bytes) else base64.b64decode(body)


async def lessons(actor, **options):
    return (await actor.call("consolidate", **options))["lessons"]


async def fail(actor, times):
    data = [{"status": "failed", "error": f"Broker timed out after {n + 30} s"} for n in range(times)]
    return [(await actor.call("log_process", process_name="order", data=each))["trace_id"] for each in data]
