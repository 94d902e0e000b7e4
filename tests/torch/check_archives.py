#!/usr/bin/env python3
"""Exports real models with torch.export and opens them. Usage: check_archives.py STAGECUT_CLI. Exits with 77 without PyTorch."""
import importlib.util
import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

if importlib.util.find_spec("torch") is None:
    print("skipped: PyTorch is not installed")
    sys.exit(77)

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

CLI = sys.argv.pop(1)
SIZES = {"num_hidden_layers": 2, "hidden_size": 64, "num_attention_heads": 4, "intermediate_size": 128, "vocab_size": 128,
         "pad_token_id": 0, "use_cache": False}


class Archives(unittest.TestCase):
    def check(self, model: nn.Module, inputs: dict[str, torch.Tensor], decomposed: bool = False) -> dict[str, Any]:
        """On the meta device, PyTorch's counter sees attention as its two products."""
        program = torch.export.export(model, (), inputs)
        with FlopCounterMode(display=False) as counter:
            program.module()(**inputs)
        with tempfile.TemporaryDirectory() as folder:
            torch.export.save(program.run_decompositions() if decomposed else program, Path(folder) / "model.pt2")
            info, cut = (json.loads(subprocess.run([CLI, *command, f"{folder}/model.pt2", "--json"], stdout=subprocess.PIPE, check=True).stdout)
                         for command in (["info"], ["cut", "--stages", "2"]))
        self.assertEqual([each["message"] for each in cut["problems"] if each["code"].startswith("unknown")], [])
        self.assertEqual(info["parameters"], sum(each.numel() for each in model.parameters()))
        self.assertAlmostEqual(info["matmul_flops"] / counter.get_total_flops(), 1, delta=0.01)
        return info

    @unittest.skipUnless(importlib.util.find_spec("transformers"), "transformers is not installed")
    def test_transformers(self) -> None:
        from transformers import AutoConfig, AutoModel
        for family, decomposed in (("llama", True), ("gemma2", False), ("bloom", False), ("bert", False), ("t5", False), ("vit", False)):
            with self.subTest(family), torch.device("meta"):
                ids = torch.zeros(2, 16, dtype=torch.long)
                inputs = {"t5": {"input_ids": ids, "decoder_input_ids": ids.clone()},
                          "vit": {"pixel_values": torch.zeros(2, 3, 224, 224)}}.get(family, {"input_ids": ids})
                more = {"gemma2": {"num_key_value_heads": 2}, "t5": {"num_decoder_layers": 2}}.get(family, {})
                self.check(AutoModel.from_config(AutoConfig.for_model(family, **SIZES, **more)), inputs, decomposed)

    @unittest.skipUnless(importlib.util.find_spec("torchvision"), "torchvision is not installed")
    def test_image_models_have_the_blocks_of_their_papers(self) -> None:
        from torchvision.models import get_model
        for name, blocks in (("mobilenet_v3_large", 15), ("efficientnet_b0", 16), ("convnext_tiny", 18), ("swin_t", 12)):
            with self.subTest(name):
                info = self.check(get_model(name).to("meta"), {"x": torch.zeros(2, 3, 224, 224, device="meta")})
                self.assertEqual(len(info["layers"]), blocks)


if __name__ == "__main__":
    unittest.main(warnings="ignore")
