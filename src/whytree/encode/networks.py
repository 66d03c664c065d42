"""A checkpoint's networks in torch. Importing this module takes seconds: do it late."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from whytree.encode.checkpoint import Checkpoint, Family
from whytree.encode.libraries import first_line, quiet_transformers
from whytree.encode.runtime import Runtime
from whytree.encode.tower import Side, Tower
from whytree.errors import WhytreeError

_GPU_BATCH_SIZE = 32


class Network(torch.nn.Module):
    """One side of a transformers model, with a tensor in and a tensor out."""

    def __init__(self, model: Any, family: Family, side: Side) -> None:
        super().__init__()
        self.body = model
        self.projection: Any = torch.nn.Identity()
        self.is_pooled = family != "images"
        if self.is_pooled:
            self.body = model.vision_model if side == "images" else model.text_model
        if family == "clip":
            self.projection = model.visual_projection if side == "images" else model.text_projection

    def forward(self, inputs: torch.Tensor) -> Any:
        outputs = self.body(inputs)
        pooled = outputs.pooler_output if self.is_pooled else outputs.last_hidden_state[:, 0]
        return self.projection(pooled)


def load_network(checkpoint: Checkpoint, side: Side) -> Network:
    """Load in float32, from safetensors alone, running none of the checkpoint's own code."""
    folder = checkpoint.folder
    try:
        with quiet_transformers() as transformers:
            model, report = transformers.AutoModel.from_pretrained(
                folder,
                dtype=torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
                local_files_only=True,
                output_loading_info=True,
            )
        # transformers fills gaps with random numbers. Only ViT's pooler, unused here, may lack.
        if missing := [key for key in report["missing_keys"] if not key.startswith("pooler.")]:
            raise ValueError(f"it lacks {len(missing)} weights, such as {min(missing)}")
    except Exception as error:  # Damage shows as anything from OSError to SafetensorError.
        raise checkpoint.damaged(first_line(error)) from error
    return Network(model, checkpoint.family, side).eval().requires_grad_(False)


def torch_tower(checkpoint: Checkpoint, side: Side, runtime: Runtime) -> Tower:
    """Run the network in torch, on any device that it knows."""
    device = _present_device(runtime.device)
    network = load_network(checkpoint, side).to(device)
    halved = runtime.precision == "bfloat16"

    def forward(batch: NDArray[Any]) -> NDArray[Any]:
        with torch.inference_mode(), torch.autocast(device.type, torch.bfloat16, enabled=halved):
            return np.asarray(network(torch.from_numpy(batch).to(device)).float().cpu().numpy())

    return Tower(forward, batch_size=1 if device.type == "cpu" else _GPU_BATCH_SIZE, lanes=1)


def _present_device(name: str) -> torch.device:
    device = torch.device(name)
    count = {"cuda": torch.cuda.device_count(), "mps": torch.mps.device_count(), "cpu": 1}
    if (device.index or 0) >= count[device.type]:
        raise WhytreeError(f"torch finds no device {name} on this machine. Use --device auto.")
    return device
