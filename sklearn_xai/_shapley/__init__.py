from ._explainer import KernelSHAP

__all__ = ["KernelSHAP"]
