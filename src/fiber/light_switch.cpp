// A switch of stacks that saves only the registers that a call must keep. Boost's also saves the floating-point mode
// and returns by a jump, and two of those would make up most of the cost of a work_first spawn.
//
// `spdag_call_linked` makes the call that is the outermost frame of a stack; see unwinding.hpp. With the frame pointer
// at a stack_link, it describes the caller's stack pointer, return address and frame pointer as three DWARF
// expressions, which assemblers can only take as bytes. The frame is marked as a signal's, since gdb lets no other
// kind have a caller at a lower address.
#include "fiber/light_switch.hpp"

#if defined(__ELF__) && defined(__x86_64__)
asm(R"(
  .pushsection .text
  .macro spdag_begin name
  .p2align 4
  .globl \name
  .hidden \name
  .type \name, @function
\name:
  .cfi_startproc
  .cfi_undefined rip
  .endm
  .macro spdag_end name
  ret
  .cfi_endproc
  .size \name, . - \name
  .endm
  .macro spdag_save_and_switch
  .irp register, rbp, rbx, r12, r13, r14, r15
  push %\register
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .endm
  .macro spdag_restore
  .irp register, r15, r14, r13, r12, rbx, rbp
  pop %\register
  .endr
  .endm
  .macro spdag_call_linked code, link
  .cfi_signal_frame
  mov \link, %rbp
  .cfi_remember_state
  .cfi_escape 0x0f, 6, 0x76, 0, 0x06, 0x23, 16, 0x06  # The frame's address is caller->top.
  .cfi_escape 0x10, 16, 5, 0x76, 0, 0x06, 0x23, 8     # rip is in caller->code.
  .cfi_escape 0x10, 6, 3, 0x76, 0, 0x06               # rbp is in caller->frame.
  call *\code
  nop
  .cfi_restore_state
  .endm

  spdag_begin spdag_v1_call_on_stack
  spdag_save_and_switch
  mov %rcx, %rdi
  spdag_call_linked %rdx, %r8
  mov %rax, %rsp
  spdag_restore
  spdag_end spdag_v1_call_on_stack

  spdag_begin spdag_v1_swap_stacks
  spdag_save_and_switch
  spdag_restore
  spdag_end spdag_v1_swap_stacks

  spdag_begin spdag_v1_begin_stack
  push %rbp
  spdag_call_linked %rsi, %rdx
  pop %rbp
  spdag_end spdag_v1_begin_stack
  .popsection
)");
#elif defined(__ELF__) && defined(__aarch64__)
asm(R"(
  .pushsection .text
  .macro spdag_begin name
  .p2align 4
  .globl \name
  .hidden \name
  .type \name, %function
\name:
  .cfi_startproc
  .cfi_undefined x30
  hint #34  // bti c
  .endm
  .macro spdag_end name
  ret
  .cfi_endproc
  .size \name, . - \name
  .endm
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
  .macro spdag_save_and_switch
  sub sp, sp, #160
  spdag_registers stp
  mov x9, sp
  str x9, [x0]
  mov sp, x1
  .endm
  .macro spdag_restore
  spdag_registers ldp
  add sp, sp, #160
  .endm
  .macro spdag_call_linked code, link
  .cfi_signal_frame
  mov x29, \link
  .cfi_remember_state
  .cfi_escape 0x0f, 6, 0x8d, 0, 0x06, 0x23, 16, 0x06  // The frame's address is caller->top.
  .cfi_escape 0x10, 30, 5, 0x8d, 0, 0x06, 0x23, 8     // x30 is in caller->code.
  .cfi_escape 0x10, 29, 3, 0x8d, 0, 0x06              // x29 is in caller->frame.
  blr \code
  nop
  .cfi_restore_state
  .endm

  spdag_begin spdag_v1_call_on_stack
  spdag_save_and_switch
  mov x0, x3
  spdag_call_linked x2, x4
  mov sp, x0
  spdag_restore
  spdag_end spdag_v1_call_on_stack

  spdag_begin spdag_v1_swap_stacks
  spdag_save_and_switch
  spdag_restore
  spdag_end spdag_v1_swap_stacks

  spdag_begin spdag_v1_begin_stack
  stp x29, x30, [sp, #-16]!
  spdag_call_linked x1, x2
  ldp x29, x30, [sp], #16
  spdag_end spdag_v1_begin_stack
  .popsection
)");
#endif
