"""Convert a SmolLM2-style Llama checkpoint from safetensors to a 4-bit GGUF file. Needs the `local` extra."""

import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 - importing it teaches numpy bfloat16
import numpy as np
import safetensors

from budwood.base.errors import ProviderError

QUANTISATION = "Q4_0"

_HINT = "Name a repository that contains a GGUF file of this model, or a file as `local/PATH.gguf`."
# llama.cpp splits text by a named rule. Under the wrong rule a model still answers, only worse.
_SMOLLM_SPLITTING = ["Digits", "ByteLevel"]


def check_supported(repo: str, checkpoint: Path) -> None:
    """Refuse, from its settings alone, a model that would not be converted faithfully."""
    config = _read(checkpoint, "config")
    splitting = _read(checkpoint, "tokenizer").get("pre_tokenizer") or {}
    if config.get("model_type") != "llama":
        reason = f"its architecture is {config.get('model_type', 'not stated')}, not llama"
    elif any(config.get(feature) for feature in ("rope_scaling", "attention_bias", "mlp_bias")):
        reason = "it uses rope scaling or biases"
    elif [step.get("type") for step in splitting.get("pretokenizers", [])] != _SMOLLM_SPLITTING:
        reason = "its tokenizer is not of SmolLM2's kind"
    elif not isinstance(_read(checkpoint, "tokenizer_config").get("chat_template"), str):
        reason = "it has no chat template"
    else:
        return
    raise ProviderError(f"{repo} has no ready GGUF file and cannot be converted: {reason}.", _HINT)


def convert(repo: str, checkpoint: Path, target: Path) -> None:
    """Write a checkpoint that passed `check_supported` to `target`."""
    shards = sorted(checkpoint.glob("model*.safetensors"))
    if not shards:
        raise ProviderError(f"{repo} has neither GGUF nor safetensors weights.", _HINT)
    config = _read(checkpoint, "config")
    writer = gguf.GGUFWriter(target, "llama")
    try:
        writer.add_name(repo)
        writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
        _add_shape(writer, config)
        _add_vocabulary(writer, checkpoint, config)
        for shard in shards:
            _add_tensors(writer, shard, config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    except (KeyError, ValueError, gguf.QuantError, safetensors.SafetensorError) as error:
        raise ProviderError(f"{repo} could not be converted ({type(error).__name__}: {error}).", _HINT) from error
    finally:
        writer.close()


def _read(checkpoint: Path, name: str) -> dict[str, Any]:
    path = checkpoint / f"{name}.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    for key, add in {
        "num_hidden_layers": writer.add_block_count,
        "hidden_size": writer.add_embedding_length,
        "intermediate_size": writer.add_feed_forward_length,
        "num_attention_heads": writer.add_head_count,
        "num_key_value_heads": writer.add_head_count_kv,
        "max_position_embeddings": writer.add_context_length,
        "rope_theta": writer.add_rope_freq_base,
        "rms_norm_eps": writer.add_layer_norm_rms_eps,
    }.items():
        add(config[key])


def _add_vocabulary(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any]) -> None:
    tokenizer = _read(checkpoint, "tokenizer")
    entries = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        entries[added["id"]] = (added["content"], kind)
    texts, kinds = zip(*(entries[number] for number in range(config["vocab_size"])), strict=True)
    merges = [" ".join(pair) if isinstance(pair, list) else pair for pair in tokenizer["model"]["merges"]]

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    writer.add_token_merges(merges)
    writer.add_chat_template(_read(checkpoint, "tokenizer_config")["chat_template"])
    writer.add_add_bos_token(False)  # The template writes it.
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def _add_tensors(writer: gguf.GGUFWriter, shard: Path, config: dict[str, Any]) -> None:
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    with safetensors.safe_open(shard, framework="numpy") as tensors:
        for key in tensors.keys():  # noqa: SIM118 - not a mapping
            name = names[key.removesuffix(".weight")]
            values = tensors.get_tensor(key).astype(np.float32)
            if name.endswith(("attn_q", "attn_k")):
                # Rotary pairs are half a head apart in the checkpoint, and side by side in llama.cpp.
                rows = np.arange(len(values)).reshape(-1, 2, head_size // 2)
                values = values[rows.transpose(0, 2, 1).ravel()]
            if values.ndim == 1:
                kind = gguf.GGMLQuantizationType.F32
            elif name in ("token_embd", "output"):  # These pick the next token, and suffer most from rounding.
                kind = gguf.GGMLQuantizationType.Q8_0
            else:
                kind = gguf.GGMLQuantizationType[QUANTISATION]
            writer.add_tensor(f"{name}.weight", gguf.quantize(values, kind), raw_dtype=kind)
