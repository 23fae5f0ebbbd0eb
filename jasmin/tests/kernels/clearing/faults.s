# Test code, written by hand and faulty on purpose. Each function takes the address of a secret,
# and commits the one fault that its name says.

    .macro fault name
    .global fault_\name
fault_\name:
    .endm

    .text
    fault general_register
    mov (%rdi), %r10
    ret

    fault result_register
    mov (%rdi), %rax
    ret

    fault flag
    btl $0, (%rdi)
    ret

    fault vector_register
    movq (%rdi), %xmm13
    ret

    # Clears the lower half only, as code for SSE would.
    fault upper_half
    vmovdqu (%rdi), %ymm5
    pxor %xmm5, %xmm5
    ret

    fault mmx_register
    movq (%rdi), %mm3
    ret

    fault stack
    mov (%rdi), %al
    mov %al, -1001(%rsp)
    mov $0, %eax
    ret

    fault callee_saved_register
    mov $0, %r12d
    ret
