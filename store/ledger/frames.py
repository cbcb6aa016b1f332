"""A file of arrays and JSON lists, which are read back in the order that they were written.

Each is a frame: its size, a checksum of the file so far, and its bytes. Nothing is decoded before it has been
checked. The disk is used from a thread, and lists are split so that no frame is slow to decode.
"""

import asyncio
import errno
import os
import struct
import zlib
from collections.abc import AsyncGenerator, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..graph.disk import has_room
from ..pacing import paced

T = TypeVar("T")
Number = TypeVar("Number", bound=np.generic)

_PREFIX = struct.Struct("<QI")
_LIST_BYTES = 1 << 17
_UNSYNCED_BYTES = 1 << 24  # Flushed in steps, or Neo4j's commits could wait behind one huge flush.


class Damaged(Exception):
    """The file is not as it was written."""


class _Frames:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._checksum = 0
        # Only one thread, so that `close` waits for a step that was cancelled.
        self._thread = ThreadPoolExecutor(1, "frames")

    async def run(self, work: Callable[..., T], *arguments: object) -> T:
        """Run slow work on arrays in this file's thread."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    async def close(self) -> None:
        closing = asyncio.get_running_loop().run_in_executor(self._thread, self._file.close)
        self._thread.shutdown(wait=False)
        with suppress(OSError):  # Only a file that is being abandoned has anything left to write.
            await asyncio.shield(closing)


class FrameWriter(_Frames):
    def __init__(self, path: Path) -> None:
        super().__init__(os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb"))
        self._path = path
        self._unsynced = 0

    async def array(self, values: NDArray[Any]) -> None:
        await self.run(self._write, np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)

    async def value(self, value: object) -> None:
        await self.run(self._write, msgspec.json.encode(value))

    async def values(self, values: Iterable[object]) -> None:
        encode, frame = msgspec.json.Encoder().encode_into, bytearray(b"[")
        async for value in paced(values):
            if len(frame) >= _LIST_BYTES:
                await self.run(self._write, frame + b"]")
                del frame[1:]
            if len(frame) > 1:
                frame += b","
            encode(value, frame, -1)
        if len(frame) > 1:
            await self.run(self._write, frame + b"]")
        await self.value([])

    async def move_to(self, path: Path) -> None:
        await self.run(self._sync)
        await self.run(self._path.replace, path)

    def _write(self, data: bytes | bytearray | memoryview) -> None:
        if not has_room(self._path.parent, len(data)):
            raise OSError(errno.ENOSPC, "The disk is nearly full")
        self._checksum = zlib.crc32(data, self._checksum)
        self._file.write(_PREFIX.pack(len(data), self._checksum))
        self._file.write(data)
        self._unsynced += len(data)
        if self._unsynced >= _UNSYNCED_BYTES:
            self._sync()

    def _sync(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())
        self._unsynced = 0


class FrameReader(_Frames):
    def __init__(self, path: Path) -> None:
        super().__init__(path.open("rb"))
        self._unread = os.fstat(self._file.fileno()).st_size

    async def array(self, dtype: type[Number]) -> NDArray[Number]:
        """Flat, whatever shape it was written in."""
        return (await self.run(self._read)).view(dtype)

    async def value(self, shape: type[T]) -> T:
        return msgspec.json.decode((await self.run(self._read)).data, type=shape)

    async def lists(self, shape: type[list[T]]) -> AsyncGenerator[list[T]]:
        """What `values` wrote, a few at a time. Other requests run between any two lists."""
        while values := await self.value(shape):
            yield values

    def _read(self) -> NDArray[np.uint8]:
        if len(prefix := self._file.read(_PREFIX.size)) < _PREFIX.size:
            raise Damaged("It is cut short.")
        size, checksum = _PREFIX.unpack(prefix)
        self._unread -= _PREFIX.size + size
        if self._unread < 0:
            raise Damaged("It is cut short.")
        data = np.empty(size, np.uint8)
        self._file.readinto(data.data)  # pyright: ignore[reportAttributeAccessIssue, reportUnknownMemberType]
        self._checksum = zlib.crc32(data.data, self._checksum)
        if self._checksum != checksum:
            raise Damaged("Its checksum is wrong.")
        return data


@asynccontextmanager
async def reading(path: Path) -> AsyncGenerator[FrameReader]:
    reader = FrameReader(path)
    try:
        yield reader
    finally:
        await reader.close()


@asynccontextmanager
async def writing(path: Path, temporary: Path) -> AsyncGenerator[FrameWriter]:
    """Replace a file atomically, unless the block fails. Only its owner may read it."""
    writer = FrameWriter(temporary)
    try:
        yield writer
        await writer.move_to(path)
    finally:
        await writer.close()
        await asyncio.to_thread(temporary.unlink, missing_ok=True)
