"""Which device runs a job."""

import re
from dataclasses import dataclass
from typing import Any

from ppia_fast.errors import DeviceError, SettingsError
from ppia_fast.kernels.interface import Array, Kernels
from ppia_fast.kernels.threads import usable_cores


@dataclass(frozen=True)
class DeviceChoice:
    name: str
    reason: str


def gpu_count() -> int:
    return 0


def describe_devices() -> dict[str, Any]:
    return {"cpu_cores": usable_cores(), "gpus": []}


def choose_device(device: str, samples: int, genes: int, edges: int, classes: int) -> DeviceChoice:
    if not re.fullmatch(r"auto|cpu|gpu(:\d+)?", device):
        raise SettingsError(f"device must be auto, cpu, gpu or gpu:N, not {device!r}.")
    if device.startswith("gpu"):
        raise DeviceError("No usable GPU was found.")
    return DeviceChoice("cpu", "requested" if device == "cpu" else "no GPU was found")


def open_kernels(X: Array, choice: DeviceChoice, threads: int | None) -> Kernels:
    from ppia_fast.kernels.cpu import CpuKernels

    return CpuKernels(X, threads)
