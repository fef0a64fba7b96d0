"""Builds a base network's int8 ONNX file. Run as a process, so that its memory is given back."""

import logging
import sys
import warnings
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import onnxruntime
import torch
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from PIL import Image

from scenetale_core.pixels import SIDE, Pixels, to_pixels
from scenetale_models.encoder.base_models import GRID, SIGLIP_SIDE, TEXT_TOKENS
from scenetale_models.encoder.networks import load_network
from scenetale_models.encoder.regions import REGIONS

INPUTS = {
    "detector": {"pixels": torch.zeros(1, SIDE, SIDE, 3, dtype=torch.uint8)},
    "vision": {
        "pixels": torch.zeros(1, SIGLIP_SIDE, SIGLIP_SIDE, 3, dtype=torch.uint8),
        "coverage": torch.zeros(1, REGIONS, GRID * GRID),
    },
    "text": {"tokens": torch.zeros(1, TEXT_TOKENS, dtype=torch.int64)},
}


class SamplePhotos(quantization.CalibrationDataReader):
    def __init__(self) -> None:
        self.names = ["astronaut.png", "camera.png", "chelsea.png", "coffee.png"]
        self.names += ["motorcycle_left.png", "rocket.jpg"]

    def get_next(self) -> dict[str, Pixels] | None:
        if not self.names:
            return None
        with Image.open(str(files("skimage") / "data" / self.names.pop())) as image:
            return {"pixels": to_pixels(image.convert("RGB"))[None]}


def fold_constants(path: Path) -> None:
    """Batch norms go into their convolutions, which can then run in int8 back to back."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(path.read_bytes(), options, providers=["CPUExecutionProvider"])


def products_overflow() -> bool:
    """x86 without VNNI sums byte products in 16 bits, which full-range weights saturate."""
    features = torch.cpu.get_capabilities()
    return "avx2" in features and not (features.get("avx512_vnni") or features.get("avx_vnni"))


def quantize_images(path: Path) -> None:
    weights = {"per_channel": True, "reduce_range": products_overflow()}
    names = [node.name for node in onnx.load(path).graph.node]
    if resnet := [name for name in names if name.startswith(("/model/", "/input_projection"))]:
        quantization.quantize_static(
            path,
            path,
            SamplePhotos(),
            quant_format=quantization.QuantFormat.QOperator,
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_quantize=resnet,
            **weights,
        )
    # SigLIP's pooling head is cheap, and sensitive.
    head = [] if resnet else [name for name in names if "layers" not in name and "/MatMul" in name]
    quantization.quantize_dynamic(
        path,
        path,
        op_types_to_quantize=["MatMul"],
        nodes_to_exclude=head,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
        **weights,
    )


def quantize_text(path: Path) -> None:
    """In blocks: with one scale a tensor, the text tower's outliers cost 0.05 of cosine."""
    quantizer = MatMulNBitsQuantizer(
        onnx.load(path), bits=8, block_size=128, is_symmetric=True, accuracy_level=4
    )
    quantizer.process()
    onnx.save(quantizer.model.model, path)


def build(name: str, target: Path, base_models: Path | None) -> None:
    network, inputs = load_network(name, base_models, "eager"), INPUTS[name]
    with TemporaryDirectory(dir=target.parent) as folder:
        path = Path(folder, "network.onnx")
        example = tuple(inputs.values())
        torch.onnx.export(
            network, example, path, dynamo=False, opset_version=20, input_names=list(inputs)
        )
        if name == "text":
            quantize_text(path)
        else:
            fold_constants(path)
            quantize_images(path)
        path.replace(target)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    build(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]) if sys.argv[3] else None)
