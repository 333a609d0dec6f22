"""LLVM's own mistakes do not reach a result."""

import ctypes

import llvmlite.binding as llvm
import numpy as np
import pytest

from oco_jax.fused import cpu
from oco_jax.fused.tiles import optimised

# The product of two numbers, each plus 3 if it is negative. They wait in a high register, as the others get taken.
SIGNS = """
define i32 @signs(ptr %numbers) {
  %all = load volatile <16 x i32>, ptr %numbers, align 4
  call void asm sideeffect "vzeroall", "TAKEN"()
  %two = shufflevector <16 x i32> %all, <16 x i32> poison, <2 x i32> <i32 0, i32 1>
  %negative = icmp slt <2 x i32> %two, zeroinitializer
  %a = extractelement <2 x i32> %two, i64 0
  %b = extractelement <2 x i32> %two, i64 1
  %a_is = extractelement <2 x i1> %negative, i64 0
  %b_is = extractelement <2 x i1> %negative, i64 1
  %a_more = add i32 %a, 3
  %b_more = add i32 %b, 3
  %first = select i1 %a_is, i32 %a_more, i32 %a
  %second = select i1 %b_is, i32 %b_more, i32 %b
  %product = mul i32 %first, %second
  ret i32 %product
}
""".replace("TAKEN", ",".join(f"~{{xmm{n}}}" for n in range(16)))


@pytest.mark.skipif(not llvm.get_host_cpu_features().get("avx512vl"), reason="only AVX-512 has high registers")
def test_signs_are_read_from_the_right_register():
    llvm.initialize_native_asmparser()
    machine = cpu.machine()
    code = machine.emit_object(optimised(SIGNS, machine))
    owner = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    owner.add_object_file(llvm.ObjectFileRef.from_data(code))
    owner.finalize_object()
    numbers = np.resize(np.int32([-1, 5]), 16)
    assert (
        ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)(owner.get_function_address("signs"))(numbers.ctypes.data)
        == 10
    )
