"""The network: a BiLSTM over the meaning and spelling of each word, and over what was asked."""

import io
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from ..features import GAPS, LETTERS, TAGS, WindowBatch

_MEANING, _SPELLING, _CUE, _HIDDEN = 128, 96, 48, 96


class Network(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.meaning = nn.Sequential(nn.Dropout(0.1), nn.Linear(width, _MEANING), nn.GELU())
        self.letters = nn.Embedding(LETTERS, 20)
        self.spelling = nn.Conv1d(20, _SPELLING, 3)
        self.gaps = nn.Embedding(GAPS, 8)
        self.cue = nn.Sequential(nn.Linear(_MEANING, 2 * _CUE), nn.ReLU())
        self.asked = nn.Sequential(nn.Linear(6 * _CUE, _CUE), nn.Tanh())
        self.dropout = nn.Dropout(0.15)
        size = _MEANING + _SPELLING + 8 + _CUE
        self.reader = nn.LSTM(size, _HIDDEN, 2, batch_first=True, bidirectional=True)
        self.tags = nn.Linear(2 * _HIDDEN, len(TAGS))

    def forward(
        self, vectors: Tensor, letters: Tensor, rows: Tensor, gaps: Tensor, contexts: Tensor
    ) -> Tensor:
        """Log probabilities. The arguments are the fields of `WindowBatch`."""
        meanings = self.meaning(vectors)
        spellings = self.spelling(self.letters(letters).transpose(1, 2)).max(2).values.relu()
        # The strongest sign of each cue among the words that came before, in any order.
        asked = self.asked(embedding(contexts, self.cue(meanings)).max(2).values.flatten(1))
        parts = [embedding(rows, meanings), embedding(rows, spellings), self.gaps(gaps)]
        parts.append(asked[:, None].expand(-1, rows.shape[1], -1))
        states, _ = self.reader(self.dropout(torch.cat(parts, 2)))
        return self.tags(states).log_softmax(2)


def export(network: Network, example: WindowBatch, path: Path) -> None:
    """An ONNX graph whose weights are stored at half precision."""
    import onnx

    axes = {"vectors": [0], "letters": [0], "rows": [0, 1], "gaps": [0, 1], "contexts": [0, 2]}
    saved = io.BytesIO()
    torch.onnx.export(
        network.eval(),
        tuple(map(torch.from_numpy, example)),
        saved,  # type: ignore[arg-type]
        input_names=list(WindowBatch._fields),
        dynamic_axes={name: {at: f"{name}{at}" for at in free} for name, free in axes.items()},
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load_from_string(saved.getvalue())
    for table in model.graph.initializer:
        if table.data_type == onnx.TensorProto.FLOAT:
            name, half = table.name, onnx.numpy_helper.to_array(table).astype(np.float16)
            table.CopyFrom(onnx.numpy_helper.from_array(half, f"{name}.half"))
            cast = onnx.helper.make_node("Cast", [table.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    onnx.save(model, path)
