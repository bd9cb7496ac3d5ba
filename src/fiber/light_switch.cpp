// A switch of stacks that saves only the registers that a call must keep. Boost's also saves the floating-point mode
// and returns by a jump, and two of those would make up most of the cost of a work_first spawn.
#include "fiber/light_switch.hpp"

#if defined(__x86_64__)
asm(R"(
  .pushsection .text
  .macro spdag_enter name
  .p2align 4
  .globl \name
  .hidden \name
  .type \name, @function
\name:
  .cfi_startproc
  .cfi_undefined rip
  .irp register, rbp, rbx, r12, r13, r14, r15
  push %\register
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .endm
  .macro spdag_leave name
  .irp register, r15, r14, r13, r12, rbx, rbp
  pop %\register
  .endr
  ret
  .cfi_endproc
  .size \name, . - \name
  .endm

  spdag_enter spdag_v1_call_on_stack
  mov %rcx, %rdi
  call *%rdx
  mov %rax, %rsp
  spdag_leave spdag_v1_call_on_stack

  spdag_enter spdag_v1_swap_stacks
  spdag_leave spdag_v1_swap_stacks
  .popsection
)");
#elif defined(__aarch64__)
asm(R"(
  .pushsection .text
  .macro spdag_registers move
  \move x19, x20, [sp, #0]
  \move x21, x22, [sp, #16]
  \move x23, x24, [sp, #32]
  \move x25, x26, [sp, #48]
  \move x27, x28, [sp, #64]
  \move x29, x30, [sp, #80]
  \move d8, d9, [sp, #96]
  \move d10, d11, [sp, #112]
  \move d12, d13, [sp, #128]
  \move d14, d15, [sp, #144]
  .endm
  .macro spdag_enter name
  .p2align 4
  .globl \name
  .hidden \name
  .type \name, %function
\name:
  .cfi_startproc
  .cfi_undefined x30
  hint #34  // bti c
  sub sp, sp, #160
  spdag_registers stp
  mov x9, sp
  str x9, [x0]
  mov sp, x1
  .endm
  .macro spdag_leave name
  spdag_registers ldp
  add sp, sp, #160
  ret
  .cfi_endproc
  .size \name, . - \name
  .endm

  spdag_enter spdag_v1_call_on_stack
  mov x0, x3
  blr x2
  mov sp, x0
  spdag_leave spdag_v1_call_on_stack

  spdag_enter spdag_v1_swap_stacks
  spdag_leave spdag_v1_swap_stacks
  .popsection
)");
#endif
