"""PID-MHENet (Liao, Huang and Yin, Buildings 14(5):1463, 2024), reconstructed from the paper's text.

Section, equation and table numbers are the paper's. Shapes are channels@side for a 3@512 input.
"""

from bridgeseg.nets.pid_mhenet.network import PIDMHENet
from bridgeseg.nets.pid_mhenet.options import PIDMHENetOptions

__all__ = ["PIDMHENet", "PIDMHENetOptions"]
