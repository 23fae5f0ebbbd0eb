# Test code, written by hand and faulty on purpose. Each function takes the address of a secret,
# and commits the one fault that its name says.

    .macro twin name
    .global twin_\name
twin_\name:
    .endm

    .text
    twin general_register
    mov (%rdi), %r10
    ret

    twin result_register
    mov (%rdi), %rax
    ret

    twin flag
    btl $0, (%rdi)
    ret

    twin vector_register
    movq (%rdi), %xmm13
    ret

    # Clears the lower half only, as code for SSE would.
    twin upper_half
    vmovdqu (%rdi), %ymm5
    pxor %xmm5, %xmm5
    ret

    twin mmx_register
    movq (%rdi), %mm3
    ret

    twin stack
    mov (%rdi), %al
    mov %al, -1001(%rsp)
    mov $0, %eax
    ret

    twin callee_saved_register
    mov $0, %r12d
    ret
