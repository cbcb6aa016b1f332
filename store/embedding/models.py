"""Find, download, check and open ONNX models."""

import hashlib
import logging
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnxruntime  # pyright: ignore[reportMissingTypeStubs]
import tokenizers
from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url  # pyright: ignore[reportUnknownVariableType]
from huggingface_hub.errors import HfHubHTTPError

from ...schema.errors import StartupError
from ..search.arrays import Floats32

MAX_WINDOWS = 32  # A long text is cut into windows that a model can read.
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_DIGEST = "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"

_TOKENIZER = "tokenizer.json"
_WEIGHTS = (
    "onnx/model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model_quantized.onnx",
    "model.onnx",
)
# The default model is pinned to one revision, and to the SHA-256 of each of its files.
_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_DEFAULT_FILES = {
    _WEIGHTS[0]: DEFAULT_DIGEST,
    _TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}


class OnnxModel:
    """A transformer and its tokenizer. Calls may overlap."""

    def __init__(self, model: str, cache_dir: Path) -> None:
        folder = _locate(model, cache_dir)
        weights = _weights(folder)
        if weights is None or not (folder / _TOKENIZER).is_file():
            raise StartupError(f"The model folder {folder} must hold {_TOKENIZER} and onnx/model.onnx.")
        self.digest = _digest(weights)
        # Only of the default model is it known that two threads give the same result as one, to the bit.
        may_use_two = self.digest == DEFAULT_DIGEST and (os.cpu_count() or 1) > 1
        try:
            self._session = _open(weights, threads=1)
            self._on_two_threads = _open(weights, threads=2) if may_use_two else self._session
            self.tokenizer: Any = cast(Any, tokenizers).Tokenizer.from_file(str(folder / _TOKENIZER))
        except Exception as error:  # both libraries raise bare exceptions
            raise StartupError(
                f"The model in {folder} cannot be opened ({_first_line(error)}). Replace or delete it."
            ) from error
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self._inputs: list[str] = [entry.name for entry in self._session.get_inputs()]
        self._outputs: list[str] = [self._session.get_outputs()[0].name]

    def run(
        self, ids: Sequence[int], type_ids: Sequence[int] | None = None, *, hurry: bool = False
    ) -> Floats32:
        """The first output for one sequence of tokens. `hurry` adds a thread: quicker, but more work."""
        tokens = np.array([ids], np.int64)
        types = np.array([type_ids], np.int64) if type_ids else np.zeros(tokens.shape, np.int64)
        mask = np.ones(tokens.shape, np.int64)
        inputs = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": types}
        session = self._on_two_threads if hurry else self._session
        return session.run(self._outputs, {name: inputs[name] for name in self._inputs})[0][0]


def _open(weights: Path, *, threads: int) -> Any:
    runtime = cast(Any, onnxruntime)
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.log_severity_level = 4
    # Or the second thread would keep its core busy after a call, waiting for the next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return runtime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])


def window_starts(length: int, width: int) -> list[int]:
    """Evenly spaced offsets of windows. They cover the text, unless that needs over `MAX_WINDOWS` of them."""
    count = min(math.ceil(length / width), MAX_WINDOWS)
    if count <= 1:
        return [0]
    return [n * (length - width) // (count - 1) for n in range(count)]


def well_formed(text: str) -> str:
    """The text without lone surrogates, which tokenizers and JSON encoders refuse."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _locate(model: str, cache_dir: Path) -> Path:
    given = Path(model).expanduser()
    if given.is_dir():
        return given
    if model.startswith(("/", ".", "~")) or model.count("/") > 1 or "\\" in model:
        raise StartupError(f"The model folder {given} does not exist. Give a folder or a hub name.")
    folder = cache_dir / "models" / model.replace("/", "--")
    if model == DEFAULT_MODEL:
        for name, digest in _DEFAULT_FILES.items():
            _fetch_checked(model, name, folder, _DEFAULT_REVISION, digest)
    elif _weights(folder) is None or not (folder / _TOKENIZER).is_file():
        found = _download(model, _TOKENIZER, folder)
        if not (found and any(_download(model, name, folder) for name in _WEIGHTS)):
            raise StartupError(
                f"Could not download {_TOKENIZER} and ONNX weights of {model}. "
                "Check the name, or give a folder that holds them."
            )
    return folder


def _fetch_checked(model: str, name: str, folder: Path, revision: str, digest: str) -> None:
    path = folder / name
    if path.is_file() and _digest(path) == digest:
        return
    path.unlink(missing_ok=True)
    if not _download(model, name, folder, revision):
        raise StartupError(f"Could not download {name} of {model}. Check the network and start again.")
    if _digest(path) != digest:
        path.unlink()
        raise StartupError(
            f"The download of {name} of {model} is damaged (wrong SHA-256). Start again to retry."
        )


def _download(model: str, name: str, folder: Path, revision: str | None = None) -> bool:
    """Fetch one file, with a progress bar. False when the hub does not serve it."""
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        # Without a network this fails at once, where a download would retry for half a minute.
        get_hf_file_metadata(hf_hub_url(model, name, revision=revision))
        hf_hub_download(model, name, revision=revision, local_dir=folder)
    except HfHubHTTPError:
        return False
    except Exception as error:  # the hub client's errors share no base class
        raise StartupError(
            f"Could not download {name} of {model} ({_first_line(error)}). Check the name and the network."
        ) from error
    return True


def _weights(folder: Path) -> Path | None:
    return next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__
