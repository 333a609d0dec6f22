"""A stand-in for NVIDIA's driver that runs the GPU's kernels on the CPU, a thread at a time.

It runs the very IR that the PTX is made from, through the real launcher.
"""

import ctypes
import re
import types

import llvmlite.binding as llvm
import numpy as np


class Device:
    platform, device_kind = "gpu", "emulated"
    client = types.SimpleNamespace(platform_version="PJRT C API\ncuda 13000")


DEVICE = Device()
GUARD = 64  # bytes after each allocation that no kernel may touch


class Driver:
    CUresult = types.SimpleNamespace(CUDA_SUCCESS=0)

    def __init__(self):
        self.sources, self.memory = {}, {}  # IR by its PTX, and arrays by their address

    def __getattr__(self, name):
        if name in ("cuInit", "cuDeviceGet", "cuDevicePrimaryCtxRetain", "cuCtxSetCurrent", "cuCtxSynchronize"):
            return lambda *_: (0, 0)
        raise AttributeError(name)

    def cuModuleLoadData(self, image):
        text = self.sources[image.removesuffix(b"\0").decode()].replace("ptx_kernel", "")
        text = re.sub(r"target (triple|datalayout) = .*", "", text)
        text = re.sub(r'declare i32 @"llvm.nvvm.*', "", text)
        text = re.sub(r'call i32 @"llvm.nvvm.read.ptx.sreg.(\w+).x"\(\)', r"load i32, ptr @\1", text)
        module = llvm.parse_assembly(f"{text}\n@ctaid = global i32 0\n@tid = global i32 0\n")
        target = llvm.Target.from_default_triple()
        machine = target.create_target_machine(llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), opt=0)
        compiled = llvm.create_mcjit_compiler(module, machine)
        compiled.finalize_object()
        return 0, compiled

    def cuModuleGetFunction(self, module, name):
        return 0, (module, name.decode())

    def cuMemAlloc(self, size):
        array = np.full(size + GUARD, 0xFF, np.uint8)  # a float that was never written reads as NaN
        self.memory[array.ctypes.data] = array
        return 0, array.ctypes.data

    def cuMemFree(self, address):
        del self.memory[address]
        return (0,)

    def cuMemcpyHtoD(self, target, source, size):
        ctypes.memmove(target, source, size)
        return (0,)

    cuMemcpyDtoH = cuMemcpyHtoD

    def cuLaunchKernel(self, function, groups, _y, _z, threads, _ty, _tz, shared, stream, parameters, extra):
        (module, name), (values, kinds) = function, parameters
        kernel = ctypes.CFUNCTYPE(None, *kinds)(module.get_function_address(name))
        group, member = (ctypes.c_int32.from_address(module.get_global_value_address(x)) for x in ("ctaid", "tid"))
        for group.value in range(groups):
            for member.value in range(threads):
                kernel(*values)
        assert all((array[-GUARD:] == 0xFF).all() for array in self.memory.values())
        return (0,)
