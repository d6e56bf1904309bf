"""Finds the NVIDIA GPU that the tools will use."""

from __future__ import annotations

import ctypes
import dataclasses
import os


@dataclasses.dataclass(frozen=True)
class Gpu:
    name: str
    simulated: bool  # If so, no time measured on it means anything.


def find_gpu() -> Gpu | None:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None

    def succeeds(call: str, *arguments: object) -> bool:
        address, version, flags = ctypes.c_void_p(), 2000, ctypes.c_uint64(0)
        driver.cuGetProcAddress_v2(call.encode(), ctypes.byref(address), version, flags, None)
        if not address.value:
            return False
        return not ctypes.CFUNCTYPE(ctypes.c_int)(address.value)(*arguments)

    device, text = ctypes.c_int(), ctypes.create_string_buffer(256)
    if not (
        hasattr(driver, "cuGetProcAddress_v2")
        and succeeds("cuInit", 0)
        and succeeds("cuDeviceGet", ctypes.byref(device), 0)
        and succeeds("cuDeviceGetName", text, len(text), device)
    ):
        return None
    name = text.value.decode()
    marked = any(variable.startswith("XLA_GPU_SIM") for variable in os.environ)
    return Gpu(name, simulated=marked or "simulated" in name.lower())
