"""fetch_models.py DIRECTORY: the embedding model, and SmolLM2-135M-Instruct converted for llama.cpp."""

import json
import struct
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import snapshot_download


def describe(writer: gguf.GGUFWriter, config: dict[str, Any], source: Path) -> None:
    heads = config["num_attention_heads"]
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    # Half precision runs four times slower on a build of llama.cpp for any processor.
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)

    tokenizer = json.loads((source / "tokenizer.json").read_text())
    vocabulary = tokenizer["model"]["vocab"]
    control = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in control else gguf.TokenType.NORMAL for t in tokens])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)
    writer.add_add_bos_token(False)


def convert(source: Path, target: Path) -> None:
    """From bf16 safetensors to f16 GGUF, with no need for torch."""
    config = json.loads((source / "config.json").read_text())
    writer = gguf.GGUFWriter(target, "llama")
    describe(writer, config, source)

    blob = (source / "model.safetensors").read_bytes()
    (length,) = struct.unpack("<Q", blob[:8])
    tensors = json.loads(blob[8 : 8 + length])
    tensors.pop("__metadata__", None)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, info in tensors.items():
        start, end = (8 + length + offset for offset in info["data_offsets"])
        widened = np.frombuffer(blob[start:end], "<u2").astype(np.uint32) << 16
        tensor = widened.view(np.float32).reshape(info["shape"])
        # GGUF interleaves the two rotary halves of each head.
        if heads := rotary.get(name.split(".")[-2]):
            tensor = tensor.reshape(heads, 2, -1, tensor.shape[1]).transpose(0, 2, 1, 3).reshape(tensor.shape)
        known = names.get_name(name, try_suffixes=(".weight",)) or name
        writer.add_tensor(known, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main(directory: Path) -> None:
    embedding = ["onnx/model.onnx", "tokenizer*", "config.json", "special_tokens_map.json", "vocab.txt"]
    snapshot_download("Xenova/all-MiniLM-L6-v2", local_dir=directory / "embed", allow_patterns=embedding)
    chat = ["*.json", "model.safetensors", "merges.txt"]
    snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", local_dir=directory / "smol", allow_patterns=chat)
    convert(directory / "smol", directory / "smol.partial")
    (directory / "smol.partial").rename(directory / "smol.gguf")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
