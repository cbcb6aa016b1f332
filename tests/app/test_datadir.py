import json
import os

import pytest

from finagent_memory.app.datadir import DataDir, NotRunningError, kept_secret, local_server
from finagent_memory.app.settings import Settings
from finagent_memory.schema.errors import StartupError

URL = "http://127.0.0.1:8123"


def test_a_secret_is_made_once_and_only_its_owner_reads_it(tmp_path):
    path = tmp_path / "admin.key"

    assert kept_secret(path, lambda: "first") == kept_secret(path, lambda: "second") == "first"
    assert path.stat().st_mode & 0o777 == 0o600
    assert list(tmp_path.iterdir()) == [path]


def test_a_second_server_is_refused_and_leaves_the_first_alone(tmp_path):
    folder = DataDir(tmp_path)
    with folder.claim():
        folder.announce(URL, ready=True)

        with pytest.raises(StartupError, match=f"pid {os.getpid()}, {URL}"), DataDir(tmp_path).claim():
            pass
        assert folder.server().url == URL
    with folder.claim():
        assert folder.server() is None


def test_commands_find_the_server_once_it_is_ready(tmp_path):
    folder, settings = DataDir(tmp_path), Settings(data_dir=tmp_path)
    with folder.claim():
        kept_secret(folder.admin_key, lambda: "key")
        folder.announce(URL, ready=False)
        with pytest.raises(NotRunningError, match="still starting"):
            local_server(settings)

        folder.announce(URL, ready=True)
        assert local_server(settings) == (URL, "key")
    with pytest.raises(NotRunningError, match="finagent-memory start"):
        local_server(settings)


def test_a_crashed_servers_pid_is_not_trusted_when_a_stranger_has_it(tmp_path):
    (tmp_path / "server.json").write_text(json.dumps({"pid": os.getpid(), "url": URL, "ready": True}))

    assert DataDir(tmp_path).server() is None


def test_a_file_in_place_of_the_folder_names_the_setting(tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(StartupError, match="MEMORY_DATA_DIR"):
        DataDir(tmp_path / "file").create()
