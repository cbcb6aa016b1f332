"""The clients' `store_frame`, `pandas` and `polars`."""

import asyncio
import warnings
from typing import TYPE_CHECKING, Any, Unpack

from ..calls import Awaiting, Blocking, Method
from .arguments import DateWarning, FrameOptions, FrameReport
from .methods import in_thread
from .reading import FramesOf

if TYPE_CHECKING:
    from pandas import DataFrame as PandasFrame  # pyright: ignore[reportMissingTypeStubs]
    from polars import DataFrame as PolarsFrame

    from .storing import FrameImport


def store_frame(client: Blocking, /, frame: Any, **options: Unpack[FrameOptions]) -> FrameReport:
    """Store the rows of a pandas or Polars frame, or of an Arrow table, as `import` stores those of a file.

    Each field of a memory, such as `text` or `known_at`, takes a column, a template such as
    "{Ticker} closed at {Close}", or one value for all rows, such as "value:AAPL". Obvious columns are found
    by name, and the rest go to the payload. Storing a frame again adds nothing.

    Raises `InvalidInput`, with nothing stored, if a row is bad or it is unclear when the rows became known.
    """
    return _warned(_prepared(frame, options)).run(client.send)


async def _store_frame_async(client: Awaiting, /, frame: Any, **options: Unpack[FrameOptions]) -> FrameReport:
    return await in_thread(_warned(await asyncio.to_thread(_prepared, frame, options)).run, client)


def _prepared(frame: Any, options: FrameOptions) -> "FrameImport":
    from .storing import FrameImport  # The importer imports the clients, which import this module.

    return FrameImport(frame, options)


def _warned(prepared: "FrameImport") -> "FrameImport":
    for note in prepared.warnings():
        warnings.warn(note, DateWarning, stacklevel=3)
    return prepared


class FrameOperations:
    store_frame = Method(store_frame, _store_frame_async, like=store_frame)
    pandas: "FramesOf[PandasFrame]" = FramesOf("pandas")
    polars: "FramesOf[PolarsFrame]" = FramesOf("polars")
