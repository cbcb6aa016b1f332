from pathlib import Path
from uuid import uuid4

import pytest

from finagent_memory.protocols.table import load_operations
from finagent_memory.schema.errors import StartupError

MODULE = """
from finagent_memory.protocols.extensions import Permission, Reader, Request, operation

@operation(get={route!r}, needs=Permission.READ)
async def {name}(request: Request, reader: Reader) -> Request:
    "Do nothing."
    return request
"""


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    def write(source):
        name = f"extension_{uuid4().hex}"
        (tmp_path / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        return name

    return write


async def test_a_custom_operation_runs_on_every_protocol_under_scope_and_time(extended_desk):
    desk = extended_desk
    old = {"visibility": "tenant", "known_at": "2020-01-01"}
    await desk.ingester.store("AAPL valuation in 2020", payload={"pe": 20}, **old)
    await desk.alpha.store("AAPL valuation today", payload={"pe": 30})
    await desk.risk.store("AAPL valuation under stress", payload={"pe": 1_000})
    question = {"data": "AAPL valuation", "parameters": {"figure": "pe"}}

    assert (await desk.alpha.call("custom_analysis", **question))["mean"] == 25
    assert (await desk.alpha.call("custom_analysis", **question, as_of="2021-01-01"))["mean"] == 20


def test_the_manual_prints_the_tested_example():
    here = Path(__file__).parent
    example = (here / "custom_analysis.py").read_text().partition("\n\n")[2]

    assert example in (here.parents[1] / "docs" / "extending.md").read_text()


def test_an_installed_package_adds_operations_through_an_entry_point(write_module, tmp_path):
    assert "my_tool" not in load_operations([])
    metadata = tmp_path / "desk_tools-1.0.dist-info"
    metadata.mkdir()
    module = write_module(MODULE.format(name="my_tool", route="/v1/mine"))
    (metadata / "METADATA").write_text("Name: desk-tools\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(f"[finagent_memory.operations]\ndesk = {module}\n")

    assert "my_tool" in load_operations([])
    assert "my_tool" in load_operations([module])


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        (MODULE.format(name="get_memory", route="/v1/mine"), "name that is taken"),
        (MODULE.format(name="store", route="/v1/mine"), "name that is taken"),
        (MODULE.format(name="mine", route="/v1/me"), "route of who_am_i"),
        (MODULE.format(name="mine", route="/health"), "starts with /v1/"),
        (MODULE.format(name="mine", route="/v1/mine/{thing}"), "thing in its route"),
        ("import no_such_package", "No module named 'no_such_package'"),
        ("", "declares no operation"),
    ],
    ids=lambda value: value if "\n" not in value else "",
)
def test_a_faulty_extension_stops_the_start_with_one_line(write_module, source, complaint):
    module = write_module(source)

    with pytest.raises(StartupError, match=complaint) as failure:
        load_operations([module])

    assert module in str(failure.value)
    assert "\n" not in str(failure.value)
