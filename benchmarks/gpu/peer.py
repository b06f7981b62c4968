"""`torch.nn.Transformer`, compiled, in bfloat16."""

import functools

import torch

from benchmarks.gpu.shapes import ON_A_CPU, ON_A_GPU, peak_main_memory
from benchmarks.peers.torch_transformer import DEVICE, trainer


def measure():
    on_gpu = DEVICE == "cuda"
    shapes, peak = (ON_A_GPU, torch.cuda.max_memory_allocated) if on_gpu else (ON_A_CPU, peak_main_memory)
    # Generating code for a CPU takes a minute and a C++ compiler, so there the graph is only captured.
    compile_loss = functools.partial(torch.compile, backend="inductor" if on_gpu else "eager", dynamic=False)
    results = {}
    for name, architecture in shapes.models.items():
        update = trainer(architecture, compile_loss=compile_loss, bfloat16=True)
        timing = shapes.time_steps(functools.partial(update, *shapes.batch(architecture)), architecture)
        results[f"{name} update"] = timing | {"note": f"no padding; peak memory {peak() / 1e9:.1f} GB"}
    matrix = torch.rand((shapes.matrix_size,) * 2, dtype=torch.bfloat16, device=DEVICE)
    return {"work": results, "matmul_rate": shapes.matmul_rate(lambda: (matrix @ matrix)[0, 0].item())}
