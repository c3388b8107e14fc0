"""A small CNN for handwritten digits, trained here, as ExecuTorch programs.

The images and labels are E. Alpaydin and C. Kaynak's "Optical Recognition of Handwritten Digits"
(UCI Machine Learning Repository), in the copy that scikit-learn ships.
"""

from types import SimpleNamespace

import numpy as np

from tests.support.executorch import needs_export

HELD_OUT = 300

NET = """
import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(
    *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 16, 3, stride=2), nn.ReLU()),
    *(nn.Flatten(), nn.Linear(144, 10)),
)
"""


def make_digits(folder):
    """Writes portable, xnnpack, int8 and damaged.pte, net.py, and the held-out images."""
    torch = needs_export()
    from sklearn.datasets import load_digits

    digits = load_digits()
    images = (digits.images[:, None] / 16).astype(np.float32)
    model = _trained(torch, images[:-HELD_OUT], digits.target[:-HELD_OUT])
    _export(torch, model, torch.from_numpy(images[:100]), folder)

    # One class's weights change sign, as if a kernel had gone wrong.
    row = model[-1].weight[3].detach().numpy()
    program = (folder / "xnnpack.pte").read_bytes()
    assert program.count(row.tobytes()) == 1
    (folder / "damaged.pte").write_bytes(program.replace(row.tobytes(), (-row).tobytes()))

    weights = folder / "weights.pt"
    torch.save(model.state_dict(), weights)
    (folder / "net.py").write_text(f"{NET}model.load_state_dict(torch.load({str(weights)!r}))\n")

    order = np.argsort(digits.target[-HELD_OUT:], kind="stable")
    images, labels = images[-HELD_OUT:][order, None], digits.target[-HELD_OUT:][order]
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / "digits" / str(label)).mkdir(parents=True, exist_ok=True)
        np.save(folder / "digits" / str(label) / f"{number}.npy", image)
    return SimpleNamespace(folder=folder, model=model, images=images, labels=labels)


def _trained(torch, images, labels):
    exec(NET, names := {})
    model, images, labels = names["model"], torch.from_numpy(images), torch.from_numpy(labels)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    torch.set_num_threads(1)
    for _ in range(8):
        for batch in torch.randperm(len(images)).split(64):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
            optimizer.step()
    return model.eval()


def _export(torch, model, calibration, folder):
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xnnpack
    from executorch.exir import to_edge_transform_and_lower
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    def save(name, module, *partitioners):
        edge = to_edge_transform_and_lower(export(module), partitioner=list(partitioners))
        (folder / f"{name}.pte").write_bytes(edge.to_executorch().buffer)

    def export(module):
        return torch.export.export(module, (calibration[:1],))

    save("portable", model)
    save("xnnpack", model, XnnpackPartitioner())
    config = xnnpack.get_symmetric_quantization_config(is_per_channel=True)
    observed = prepare_pt2e(export(model).module(), xnnpack.XNNPACKQuantizer().set_global(config))
    for image in calibration.split(1):
        observed(image)
    save("int8", convert_pt2e(observed), XnnpackPartitioner())
