#!/usr/bin/env python3
"""Compares models built from configs with transformers' own. Usage: check_families.py STAGECUT_CLI.

Exits with 77 without transformers. Families that the installed release lacks are skipped.
"""
import importlib.util
import json
import random
import subprocess
import sys
import tempfile
import unittest
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest import mock

if importlib.util.find_spec("transformers") is None:
    print("skipped: transformers is not installed")
    sys.exit(77)

import torch
import transformers
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode
from transformers import CONFIG_MAPPING, AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText

CLI = sys.argv.pop(1)
LANGUAGE_MODELS = """llama granite mistral ministral ministral3 smollm3 seed_oss glm4 qwen2 qwen3 gemma gemma2 gemma3_text phi3 olmo2
olmo3 cohere cohere2 mixtral granitemoe qwen2_moe qwen3_moe olmoe deepseek_v2 deepseek_v3 deepseek_v32 glm_moe_dsa glm4_moe
glm4_moe_lite minimax_m2 gpt_oss llama4_text mamba falcon_mamba mamba2 jamba bamba granitemoehybrid nemotron_h qwen3_next
qwen3_5_text qwen3_5_moe_text""".split()
WITH_TOWERS = "qwen2_vl qwen2_5_vl qwen3_vl qwen3_vl_moe qwen3_5 qwen3_5_moe gemma3 llava mistral3 internvl llama4".split()
FOLLOW_FROM_OTHERS = ("layer_types mlp_layer_types indexer_types no_rope_layers moe_layers qk_head_dim rope_parameters "
                      "transformers_version model_type time_step_limit").split()


def stagecut(command: str, config: dict[str, Any], *options: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "config.json").write_text(json.dumps(config))
        done = subprocess.run([CLI, command, folder, *options, "--json"], capture_output=True, text=True)
    assert done.returncode < 2, done.stderr
    return json.loads(done.stdout)


def random_sizes(dice: random.Random, defaults: dict[str, Any]) -> dict[str, Any]:
    """Other values for all the keys that a family has, as far as they go together."""
    hidden, heads, layers = 64 * dice.randint(1, 4), dice.choice([4, 8]), dice.randint(3, 9)
    mamba_heads, latent = dice.choice([4, 8]), "kv_lora_rank" in defaults
    drawn: dict[str, Any] = {
        "hidden_size": hidden, "embed_dim": hidden, "num_hidden_layers": layers, "depth": layers, "num_attention_heads": heads,
        "num_heads": mamba_heads, "mamba_n_heads": mamba_heads, "mamba_num_heads": mamba_heads, "mamba_d_head": 2 * hidden // mamba_heads,
        "num_key_value_heads": heads if latent else dice.choice([1, 2, heads]), "vocab_size": dice.randint(300, 999),
        "head_dim": 2 * hidden // mamba_heads if "state_size" in defaults else 64 if latent else dice.choice([16, 32]),
        "num_experts_per_tok": 2, "n_group": 1, "topk_group": 1, "pad_token_id": None, "image_size": 14 * 16 * dice.randint(1, 2),
        "layers_block_type": [dice.choice(["mamba", "attention", "mlp", "moe"]) for _ in range(layers)],
        "attn_layer_indices": [1], "deepstack_visual_indexes": [0, 2], "mlp_only_layers": dice.choice([[], [1]]),
        "attn_layer_offset": 1, "attn_layer_period": dice.randint(2, 3), "moe_latent_size": dice.choice([None, 32]),
        "mm_tokens_per_image": 4, "vision_use_head": False, "time_step_rank": dice.choice(["auto", 5])}
    for keys, values in (
            ("intermediate_size intermediate_size_mlp moe_intermediate_size shared_expert_intermediate_size shared_intermediate_size "
             "moe_shared_expert_intermediate_size num_position_embeddings vision_output_dim", [36, 64, 100, 144]),
            ("kv_lora_rank q_lora_rank v_head_dim qk_nope_head_dim index_head_dim linear_key_head_dim linear_value_head_dim "
             "mamba_head_dim state_size ssm_state_size mamba_d_state mamba_dt_rank", [16, 32, 48]),
            ("num_experts n_routed_experts num_local_experts index_n_heads linear_num_value_heads", [4, 8]),
            ("n_shared_experts n_groups mamba_n_groups linear_num_key_heads first_k_dense_replace interleave_moe_layer_step "
             "decoder_sparse_step", [1, 2]),
            ("conv_kernel mamba_d_conv linear_conv_kernel_dim", [2, 4]),
            ("attention_bias attention_out_bias mlp_bias use_qk_norm use_bias use_conv_bias mamba_conv_bias tie_word_embeddings "
             "use_mean_pooling multimodal_projector_bias", [False, True])):
        drawn |= {key: dice.choice(values) for key in keys.split()}
    if "state_size" in defaults:
        del drawn["intermediate_size"]
        defaults = {key: value for key, value in defaults.items() if key != "intermediate_size"}
    return {key: drawn.get(key, value) for key, value in defaults.items() if key not in FOLLOW_FROM_OTHERS}


def random_config(family: str, dice: random.Random) -> transformers.PretrainedConfig:
    defaults = AutoConfig.for_model(family).to_dict()
    sizes = random_sizes(dice, defaults)
    for section in {"text_config", "vision_config"} & defaults.keys():
        sizes[section] = random_sizes(random.Random(f"{section}{dice.getstate()}"), defaults[section])
        sizes[section]["model_type"] = defaults[section]["model_type"]
    if family == "nemotron_h":  # it ignores this key
        sizes["tie_word_embeddings"] = False
    if "text_config" in sizes:
        sizes["text_config"]["tie_word_embeddings"] = sizes["tie_word_embeddings"]
        if "head_dim" in sizes["vision_config"]:
            del sizes["vision_config"]["head_dim"]
        if family == "gemma3":
            sizes["vision_config"]["vision_use_head"] = False
    return AutoConfig.for_model(family, **sizes)


def as_json(config: transformers.PretrainedConfig) -> dict[str, Any]:
    return json.loads(config.to_json_string(use_diff=False))


SEQUENCE = 256
ATTENTION = {"hidden_size": 1024, "num_attention_heads": 8, "num_key_value_heads": 2, "head_dim": 128, "intermediate_size": 64}
# Models whose layers are all of one kind of block, with an MLP too narrow to hide an error in it.
BLOCKS: dict[str, tuple[str, Callable[[int], dict[str, Any]]]] = {
    "Mamba": ("mamba", lambda n: {"hidden_size": 512}),
    "Mamba-2": ("mamba2", lambda n: {"hidden_size": 1024, "num_heads": 32, "n_groups": 1, "state_size": 64, "chunk_size": 64}),
    "gated DeltaNet": ("qwen3_5_text", lambda n: ATTENTION | {
        "layer_types": ["linear_attention"] * n, "linear_num_key_heads": 8, "linear_num_value_heads": 16}),
    "gated attention": ("qwen3_5_text", lambda n: ATTENTION | {"layer_types": ["full_attention"] * n}),
    "sliding attention": ("mistral", lambda n: ATTENTION | {"sliding_window": 64}),
    "attention sinks": ("gpt_oss", lambda n: ATTENTION | {
        "layer_types": ["sliding_attention"] * n, "num_local_experts": 4, "num_experts_per_tok": 1}),
    "chunked attention": ("llama4_text", lambda n: ATTENTION | {
        "intermediate_size_mlp": 64, "moe_layers": [], "attention_chunk_size": 64, "use_qk_norm": False}),
    "sparse indexer": ("deepseek_v32", lambda n: {
        "hidden_size": 1024, "num_attention_heads": 8, "num_key_value_heads": 8, "intermediate_size": 64, "q_lora_rank": 256,
        "kv_lora_rank": 128, "index_n_heads": 4, "index_topk": 64})}
FUSED_FUNCTIONS = """causal_conv1d_fn mamba_selective_scan mamba2_chunk_scan torch_chunk_gated_delta_rule
eager_attention_forward""".split()


def measured(config: transformers.PretrainedConfig) -> tuple[int, int]:
    """The FLOPs of a forward pass, and the bytes that autograd saves from it."""
    model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16, attn_implementation="eager")
    source = sys.modules[type(model).__module__]
    weights = {each.untyped_storage().data_ptr() for each in model.parameters()}
    saved: dict[int, dict[int, torch.Tensor]] = {}  # the views of each storage, by where they start

    def keep(tensor: torch.Tensor) -> torch.Tensor:
        saved.setdefault(tensor.untyped_storage().data_ptr(), {})[tensor.data_ptr()] = tensor
        return tensor

    def fused(function: Callable[..., Any]) -> Callable[..., Any]:
        """It keeps only its operands for the backward pass, as the fused kernels of a GPU do."""
        def run(*args: Any, **named: Any) -> Any:
            for operand in filter(torch.is_tensor, [*args, *named.values()]):
                keep(operand)
            result = checkpoint(function, *args, use_reentrant=False, **named)
            if "selective_scan" in function.__name__:  # its kernel also keeps what it has before the gate
                keep(result.to(torch.bfloat16, copy=True))
            if "delta_rule" in function.__name__:  # and this one the triangular matrix of each chunk of 64 tokens
                keep(result[0].new_zeros(*result[0].shape[:3], 64))
            return result
        return run

    with ExitStack() as patches:
        for name in filter(vars(source).__contains__, FUSED_FUNCTIONS):
            patches.enter_context(mock.patch.object(source, name, fused(getattr(source, name))))
        for module in model.modules():
            if "Norm" in type(module).__name__:
                module.forward = fused(module.forward)
        with FlopCounterMode(display=False) as counter, torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
            model.train()(torch.randint(config.vocab_size, (1, SEQUENCE)), use_cache=False)
    # A trainer copies a part that it needs of a large tensor, where transformers holds on to the whole.
    held = [list(views.values()) for at, views in saved.items() if at not in weights]
    return counter.get_total_flops(), sum(min(sum(each.nbytes for each in views), views[0].untyped_storage().nbytes()) for views in held)


def predicted(config: transformers.PretrainedConfig) -> tuple[int, int]:
    options = ("--dim", f"sequence={SEQUENCE}")
    stage = stagecut("cut", as_json(config), *options, "--stages", "1", "--micro-batches", "1")["stages"][0]
    return stagecut("info", as_json(config), *options)["matmul_flops"], stage["memory"]["activations"]


class Families(unittest.TestCase):
    def test_parameter_counts_are_exact_at_random_sizes(self) -> None:
        for family in filter(CONFIG_MAPPING.__contains__, LANGUAGE_MODELS + WITH_TOWERS):
            for seed in range(5):
                with self.subTest(family=family, seed=seed), torch.device("meta"):
                    config = random_config(family, random.Random(seed))
                    model = (AutoModelForImageTextToText if family in WITH_TOWERS else AutoModelForCausalLM).from_config(config)
                    self.assertEqual(stagecut("info", as_json(config))["parameters"], sum(each.numel() for each in model.parameters()))

    @unittest.skipIf(not hasattr(transformers.models.mamba2.modeling_mamba2, "mamba2_chunk_scan"), "its scans are not functions yet")
    def test_each_block_works_and_keeps_as_in_pytorch(self) -> None:
        for block, (family, sizes) in BLOCKS.items():
            configs = [AutoConfig.for_model(family, num_hidden_layers=n, vocab_size=512, pad_token_id=None, **sizes(n)) for n in (1, 2)]
            theirs, ours = ([count(config) for config in configs] for count in (measured, predicted))
            for i, what in enumerate(("FLOPs", "saved bytes")):
                ratio = (ours[1][i] - ours[0][i]) / (theirs[1][i] - theirs[0][i])
                print(f"{block}: {what} {ratio - 1:+.1%}")
                with self.subTest(block=block, what=what):
                    self.assertAlmostEqual(ratio, 1, delta=0.1)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    unittest.main(warnings="ignore")
