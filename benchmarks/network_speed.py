"""The exported papers' networks against a ResNet-18 U-Net, in float32 and int8, on one 512 px tile and one thread.

python benchmarks/network_speed.py [NET...]

Time does not depend on the weights' values, so they are random and no data is needed.
"""

import sys

import torch

from bridgeseg.render import render_concrete
from bridgeseg.segment.card import DetectionRule, ModelCard
from bridgeseg.training.compare.latency import latency_ms
from bridgeseg.training.exporting import to_onnx, with_card
from bridgeseg.training.int8 import quantised
from bridgeseg.training.weights import build_net

PEER = "unet-resnet18"


def main() -> None:
    peer_ms, tiles = None, [render_concrete(0, 128, 128).rgb]
    print(f"{'network':16}{'float32, ms':>13}{'over U-Net':>12}{'int8, ms':>10}{'int8 speed-up':>15}")
    for name in PEER, *(sys.argv[1:] or ["trans-dcn", "pid-mhenet"]):
        card = ModelCard(name, ("crack",), {"crack": DetectionRule()}, exclusive=True)
        net = build_net(card, pretrained=False)
        for parameter in net.parameters():
            # Equal tensors, such as fresh biases, are shared in the export, which then keeps their layers in float32.
            parameter.data += 0.001 * torch.randn_like(parameter)
        model = to_onnx(net, card)
        full_ms, small_ms = latency_ms(model), latency_ms(with_card(quantised(model, card.net, tiles), card))
        peer_ms = peer_ms or full_ms
        print(f"{name:16}{full_ms:13.0f}{full_ms / peer_ms:12.2f}{small_ms:10.0f}{full_ms / small_ms:15.2f}")


if __name__ == "__main__":
    main()
