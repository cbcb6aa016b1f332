"""What the peers' workers share. They run in the peers' environments, which know nothing of this project."""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

DIMENSIONS = 384


class Model:
    """The service's own weights on one thread. A text is cut at 256 tokens, as the model's authors do."""

    def __init__(self, folder):
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(Path(folder) / "onnx/model_quantized.onnx", options)
        self._tokenizer = Tokenizer.from_file(str(Path(folder) / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(256)

    def embed(self, text):
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector = self._session.run(None, inputs)[0][0].mean(axis=0)
        return (vector / np.linalg.norm(vector)).tolist()


def serve(make_peer):
    """Answer each line `[method, arguments]` with `[result, milliseconds]`. The first line sets up."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that nothing a library prints is taken for a reply
    peer = make_peer(**json.loads(sys.stdin.readline()))
    for line in sys.stdin:
        method, arguments = json.loads(line)
        began = time.perf_counter()
        result = getattr(peer, method)(*arguments)
        print(json.dumps([result, (time.perf_counter() - began) * 1000]), file=replies, flush=True)
    peer.close()
