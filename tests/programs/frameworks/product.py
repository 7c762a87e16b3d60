"""Multiplies two matrices with Triton, on the GPU's matrix instructions, and checks the product."""

import ctypes
import os
import struct

import triton
import triton.language as tl
from triton.backends.amd.driver import HIPDriver, HIPLauncher, HIPUtils

SIZE = 96
BLOCK = 32
hip = ctypes.CDLL(os.environ["TRITON_LIBHIP_PATH"])


class DriverWithoutTorch(HIPDriver):
    """Triton's own asks PyTorch for the device and the stream."""

    def __init__(self) -> None:
        self.utils = HIPUtils()
        self.launcher_cls = HIPLauncher

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, _device: int) -> int:
        return 0


class Matrix:
    """Device memory, with as much of a tensor's interface as Triton uses."""

    def __init__(self, dtype: tl.dtype, code: str, values: list[int]) -> None:
        self.dtype = dtype
        self.layout = struct.Struct(f"{len(values)}{code}")
        self.pointer = ctypes.c_void_p()
        assert hip.hipMalloc(ctypes.byref(self.pointer), self.layout.size) == 0
        assert hip.hipMemcpyHtoD(self.pointer, self.layout.pack(*values), self.layout.size) == 0

    def data_ptr(self) -> int | None:
        return self.pointer.value

    def values(self) -> list[float]:
        host = ctypes.create_string_buffer(self.layout.size)
        assert hip.hipMemcpyDtoH(host, self.pointer, self.layout.size) == 0
        return list(self.layout.unpack(host.raw))


@triton.jit
def multiply(a: tl.tensor, b: tl.tensor, c: tl.tensor, size: int, block: tl.constexpr) -> None:
    steps = tl.arange(0, block)
    rows = tl.program_id(0) * block + steps
    columns = tl.program_id(1) * block + steps
    total = tl.zeros((block, block), dtype=tl.float32)
    for start in range(0, size, block):
        left = tl.load(a + rows[:, None] * size + (start + steps)[None, :])
        right = tl.load(b + (start + steps)[:, None] * size + columns[None, :])
        total = tl.dot(left, right, total)  # STOP
    tl.store(c + rows[:, None] * size + columns[None, :], total)


def main() -> None:
    triton.runtime.driver.set_active(DriverWithoutTorch())
    # Small whole numbers, so that every sum is exact.
    left = [index * 7 % 11 - 5 for index in range(SIZE * SIZE)]
    right = [index * 5 % 13 - 6 for index in range(SIZE * SIZE)]
    a, b = Matrix(tl.float16, "e", left), Matrix(tl.float16, "e", right)
    c = Matrix(tl.float32, "f", [0] * (SIZE * SIZE))
    kernel = multiply[(SIZE // BLOCK, SIZE // BLOCK)](a, b, c, SIZE, BLOCK)
    assert "v_mfma" in kernel.asm["amdgcn"] or "v_wmma" in kernel.asm["amdgcn"]
    assert c.values() == [
        sum(left[row * SIZE + step] * right[step * SIZE + column] for step in range(SIZE))
        for row in range(SIZE)
        for column in range(SIZE)
    ]
    print("right")


main()
