import re

from tests.command_line import invoke


async def test_the_demo_shows_its_scenes_in_a_tenant_of_its_own(server, tmp_path):
    env = {"MEMORY_URL": server.url, "MEMORY_API_KEY": server.admin_key, "MEMORY_DATA_DIR": str(tmp_path)}

    result = await invoke("demo", env=env)

    assert result.exit_code == 0, result.output
    rows = dict(re.findall(r"^  (.{17}) (.*)$", result.stdout, re.MULTILINE))
    rows = {label.strip(): text for label, text in rows.items()}
    expected = {
        "on 2024-03-01": "deposits are stable",
        "on 2024-03-08": "customers pull their deposits",
        "on 2024-03-15": "Regulators close",
        "as of 2024-03-01": "$4.2 billion",
        "as of 2024-03-15": "$3.7 billion",
        "alpha/value": "short position",
        "risk/limits": "nothing",
        "risk, by its id": "not found",
        "before": "$2.50",
        "after": "$0.25",
        "the trade": "disputed",
        "said again": "refused",
        "in other words": "disputed, as it restates",
        "found": "$600 million",
        "where": "annual report, page 2",
        "before the rename": "Tern Freight (TERN), with 3 headlines",
        "after the rename": "Ternway Logistics (TWAY), with 5 headlines",
        "oldest on TWAY": "Tern Freight warns",
        "without it": "20 decisions",
        "they part": "2024-02-28",
        "difference": "95% interval",
    }
    assert {label: rows[label] for label, words in expected.items() if words not in rows[label]} == {}
    assert await server.root.texts(source=["fictional sample"]) == []
    demo_key = {**env, "MEMORY_API_KEY": (tmp_path / "demo.key").read_text()}
    assert "Larkspur" in (await invoke("search Larkspur", env=demo_key)).stdout
