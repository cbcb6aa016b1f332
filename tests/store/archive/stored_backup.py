"""`python -m tests.store.archive.stored_backup`: keep a backup in today's format, and what it reads as.

Run it once for each new format. A stored backup is never made again: it stands for those that users hold.
Its keys open nothing but this made-up desk.
"""

import asyncio
import json
import sys
import tempfile
from pathlib import Path

from finagent_memory.app.service.serve import serving
from finagent_memory.app.settings import Settings
from finagent_memory.store.archive.backup import back_up
from finagent_memory.store.archive.layout import FORMAT
from finagent_memory.store.ledger.access import new_secret
from tests.desk import Server
from tests.neo4j_server import download_settings
from tests.store.archive.history import answers, write_history

FORMAT_1 = Path(__file__).with_name("format-1.zip")


async def make(path, data_dir):
    settings = Settings(data_dir=data_dir, port=0, admin_key=new_secret(), **download_settings())
    async with serving(settings) as service, Server(service) as server:
        keys, questions = await write_history(await server.desk())
        kept = {"model": settings.embedding_model, "keys": keys, "questions": questions}
        kept["answers"] = await answers(server, keys, questions)
        await back_up(server.store.database, path, lambda done, total: None)
    path.with_suffix(".json").write_text(json.dumps(kept, indent=1) + "\n")


if __name__ == "__main__":
    if (target := Path(__file__).with_name(f"format-{FORMAT}.zip")).exists():
        sys.exit(f"{target} exists, and must stay as it is.")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(make(target, Path(folder)))
