"""convert.py REPOSITORY OUTPUT: writes a Whisper checkpoint in whisper.cpp's format, with 16-bit weights.

whisper.cpp's own converter needs PyTorch, which is many times the size of the model.
"""

import json
import struct
import sys
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

FILES = ["config.json", "preprocessor_config.json", "vocab.json", "model.safetensors"]
MAGIC = 0x67676D6C
SHAPE = (
    "vocab_size max_source_positions d_model encoder_attention_heads encoder_layers "
    "max_target_positions d_model decoder_attention_heads decoder_layers num_mel_bins"
).split()
# From the names in Transformers to OpenAI's, applied in this order.
RENAMES = [
    ("model.", ""),
    (".layers.", ".blocks."),
    ("encoder.layer_norm", "encoder.ln_post"),
    ("final_layer_norm", "mlp_ln"),
    ("_layer_norm", "_ln"),
    ("layer_norm", "ln"),
    ("self_attn", "attn"),
    ("encoder_attn", "cross_attn"),
    ("q_proj", "query"),
    ("k_proj", "key"),
    ("v_proj", "value"),
    ("out_proj", "out"),
    ("fc1", "mlp.0"),
    ("fc2", "mlp.2"),
    ("embed_tokens", "token_embedding"),
    ("embed_positions.weight", "positional_embedding"),
]


def main(repository: str, output: str) -> None:
    folder = Path(snapshot_download(repository, allow_patterns=FILES))
    config, features, vocabulary = (json.loads((folder / name).read_bytes()) for name in FILES[:3])
    filters = np.array(features["mel_filters"], "<f4")
    with open(output, "wb") as file:
        file.write(integers(MAGIC, *(config[key] for key in SHAPE), 1))
        file.write(integers(*filters.shape) + filters.tobytes())
        file.write(integers(len(vocabulary)))
        file.writelines(integers(len(token)) + token for token in tokens(vocabulary))
        file.writelines(tensor(*entry) for entry in load_file(folder / "model.safetensors").items())


def integers(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}i", *numbers)


def tokens(vocabulary: dict[str, int]) -> list[bytes]:
    """The vocabulary spells each unprintable byte as a letter from U+0100 on."""
    unprintable = [byte for byte in range(256) if byte == 32 or not chr(byte).isprintable()]
    letters = dict(enumerate(unprintable, 256))
    return [token.translate(letters).encode("latin-1") for token in sorted(vocabulary, key=vocabulary.get)]


def tensor(name: str, weights: np.ndarray) -> bytes:
    for old, new in RENAMES:
        name = name.replace(old, new)
    is_half = weights.ndim > 1 and "positional" not in name
    if "conv" in name and weights.ndim == 1:
        weights = weights[:, None]
    head = integers(weights.ndim, len(name), is_half, *reversed(weights.shape))
    return head + name.encode() + weights.astype("<f2" if is_half else "<f4").tobytes()


if __name__ == "__main__":
    main(*sys.argv[1:])
