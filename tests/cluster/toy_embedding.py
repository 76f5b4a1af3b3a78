"""An embedding model that needs no download: a table of random vectors, one for each Latin-1 character."""

import numpy as np
from tokenizers import Tokenizer, models, pre_tokenizers

from pipeline.engines.local.embedding import FILES

_FLOAT, _INT64 = 1, 7


def write_toy_embedding(directory):
    network, vocabulary = (directory / name for name in FILES)
    network.parent.mkdir(parents=True)
    network.write_bytes(_lookup_network(np.random.default_rng(0).normal(size=(256, 384)).astype("<f4")))
    tokenizer = Tokenizer(models.WordLevel({chr(code): code for code in range(256)}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.FixedLength(1)
    tokenizer.save(str(vocabulary))
    return directory


def _lookup_network(table):
    """An ONNX file with one Gather node. The numbers are those of the fields in onnx.proto."""
    node = _message((1, b"table"), (1, b"input_ids"), (2, b"states"), (4, b"Gather"))
    weights = _message(*[(1, size) for size in table.shape], (2, _FLOAT), (8, b"table"), (9, table.tobytes()))
    inputs = [(11, _tensor(name, _INT64)) for name in (b"input_ids", b"attention_mask", b"token_type_ids")]
    graph = _message((1, node), (2, b"toy"), (5, weights), *inputs, (12, _tensor(b"states", _FLOAT)))
    return _message((1, 8), (8, _message((2, 13))), (7, graph))


def _tensor(name, element_type):
    return _message((1, name), (2, _message((1, _message((1, element_type))))))


def _message(*fields):
    return b"".join(
        _varint(number << 3) + _varint(value)
        if isinstance(value, int)
        else _varint(number << 3 | 2) + _varint(len(value)) + value
        for number, value in fields
    )


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
