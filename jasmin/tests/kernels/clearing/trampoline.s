# Test code, written by hand. trampoline(machine, function) loads the registers from `machine`,
# calls `function` on the machine's stack, and stores them back. machine.rs fills in the offsets.

    .text
    .global trampoline
trampoline:
    .irp name, rbx, rbp, r12, r13, r14, r15
    push %\name
    .endr
    mov %rsp, {own_stack}(%rdi)
    lea {stack_top}(%rdi), %rsp
    mov %rdi, (%rsp)
    # No register is free to hold the target. The call reads it before it pushes over it.
    mov %rsi, -8(%rsp)

    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movq {mmx} + 8 * \n(%rdi), %mm\n
    .endr
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movdqu {vector} + 32 * \n(%rdi), %xmm\n
    .endr
    cmpq $0, {has_avx}(%rdi)
    je 2f
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    vmovdqu {vector} + 32 * \n(%rdi), %ymm\n
    .endr
2:
    .set .Lslot, {general} + 8
    .irp name, rsi, rdx, rcx, r8, r9, rax, r10, r11, rbx, rbp, r12, r13, r14, r15
    mov .Lslot(%rdi), %\name
    .set .Lslot, .Lslot + 8
    .endr
    mov {general}(%rdi), %rdi

    call *-8(%rsp)

    # The flags pass through the return address's word, so the stack below stays as it was left.
    xchg %rdi, (%rsp)
    pushfq
    popq {flags}(%rdi)
    .set .Lslot, {general} + 8
    .irp name, rsi, rdx, rcx, r8, r9, rax, r10, r11, rbx, rbp, r12, r13, r14, r15
    mov %\name, .Lslot(%rdi)
    .set .Lslot, .Lslot + 8
    .endr
    popq {general}(%rdi)
    mov {own_stack}(%rdi), %rsp

    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movq %mm\n, {mmx} + 8 * \n(%rdi)
    .endr
    emms
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movdqu %xmm\n, {vector} + 32 * \n(%rdi)
    .endr
    cmpq $0, {has_avx}(%rdi)
    je 3f
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    vmovdqu %ymm\n, {vector} + 32 * \n(%rdi)
    .endr
    vzeroupper
3:
    .irp name, r15, r14, r13, r12, rbp, rbx
    pop %\name
    .endr
    ret
