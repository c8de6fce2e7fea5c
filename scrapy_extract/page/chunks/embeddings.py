"""Sentence embeddings from an ONNX model. This needs the ``semantic`` extra."""

import json
import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scrapy_extract.errors import ConfigError
from scrapy_extract.runtime.files import project_path
from scrapy_extract.runtime.log import quietened

if TYPE_CHECKING:
    import numpy as np

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_MODEL_FILES = (
    "onnx/model_quantized.onnx",
    "onnx/model.onnx",
    "model_quantized.onnx",
    "model.onnx",
)
# What sentence models are trained on. Many accept 512 tokens, and do worse with them.
_WINDOW = 256


def require_extra() -> None:
    if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub", "scipy"))):
        raise ConfigError(
            'embeddings need the "semantic" extra: pip install "scrapy-extract[semantic]"'
        )


class Embedder:
    """One loaded model."""

    def __init__(self, model: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        saved = json.loads(Path(_find(model, ("tokenizer.json",))).read_bytes())
        tokenizer = Tokenizer.from_str(json.dumps(saved | {"padding": None, "truncation": None}))
        # tokenizers 1 must be compiled, and does not install on Python 3.10.
        self._tokenizer: Any = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        self._session = onnxruntime.InferenceSession(
            _find(model, _MODEL_FILES), providers=["CPUExecutionProvider"]
        )
        self._inputs = {entry.name for entry in self._session.get_inputs()}
        self._lock = threading.Lock()

    def embed(self, texts: list[str]) -> "np.ndarray[Any, Any]":
        """Return a unit vector for each text. A long text is the mean of its windows."""
        import numpy as np

        with self._lock:
            vectors = {text: self._embed(text) for text in set(texts)}
        return np.array([vectors[text] for text in texts])

    def _embed(self, text: str) -> Any:
        import numpy as np

        # One text a call: a quantized model scales by the batch, so neighbours would shift the
        # result.
        opening, *tokens, closing = self._tokenizer.encode(text).ids
        total: Any = 0
        for start in range(0, len(tokens) or 1, _WINDOW - 2):
            ids = np.array(
                [[opening, *tokens[start : start + _WINDOW - 2], closing]], dtype=np.int64
            )
            feed = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            states = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
            total = total + states[0].sum(axis=0)
        return total / np.linalg.norm(total)


@cache
def load_embedder(model: str = DEFAULT_MODEL) -> Embedder:
    """Load a model from the hub or a folder, once a process."""
    require_extra()
    try:
        with quietened("httpx2", "httpcore2", "httpx", "httpcore", "filelock"):
            return Embedder(model)
    except Exception as error:  # The hub, the tokenizer and the runtime each have their own errors.
        raise ConfigError(
            f"cannot load the embedding model {model!r}: {str(error).splitlines()[0]}"
        ) from None


def _find(model: str, names: tuple[str, ...]) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    folder = project_path(model)
    for name in names:
        cached = folder / name if folder.is_dir() else try_to_load_from_cache(model, name)
        if isinstance(cached, str | Path) and Path(cached).is_file():
            return str(cached)
    for name in () if folder.is_dir() else names:
        try:
            return str(hf_hub_download(model, name))
        except RemoteEntryNotFoundError:
            continue
    raise FileNotFoundError(f"it has none of {', '.join(names)}")
