"""Trans-DCN, from "A High-Efficiency and Adaptive Deep Network for Bridge Cable Surface Defect Segmentation".

Section, equation and table numbers are the paper's. Shapes are channels@side for a 3@512 input.
"""

from bridgeseg.nets.trans_dcn.network import TransDCN
from bridgeseg.nets.trans_dcn.options import SegFormerOptions, TransDCNOptions
from bridgeseg.nets.trans_dcn.segformer import SegFormer

__all__ = ["SegFormer", "SegFormerOptions", "TransDCN", "TransDCNOptions"]
