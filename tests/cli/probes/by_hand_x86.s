# A label FUNCTION_begin or FUNCTION_endN is where a probe belongs. There must be no others.
        .macro function name
        .globl \name
        .type \name, @function
\name:  .cfi_startproc
        .endm
        .macro done name
        .cfi_endproc
        .size \name, . - \name
        .endm

        .text
        function with_data              # the data holds the bytes of `ret`
with_data_begin:
        mov $0xc3c3c3c3, %eax
        jmp 1f
        .byte 0xc3, 0xc3, 0x48
1:
with_data_end0:
        ret
        done with_data

        function with_table
with_table_begin:
        lea cases(%rip), %rdx
        movslq (%rdx,%rdi,4), %rax
        add %rdx, %rax
        jmp *%rax
case0:
with_table_end0:
        ret
case1:  mov %rsi, %rax
with_table_end1:
        jmp *%rax
        done with_table

        function with_shared_case       # a branch reaches the table's only case too
with_shared_case_begin:
        test %edi, %edi
        je 1f
        add %rdx, %rax
        jmp *%rax
1:
with_shared_case_end0:
        ret
        done with_shared_case

        function with_branch_out        # a tail call that may not be taken
with_branch_out_begin:
        test %edi, %edi
        jne callee
with_branch_out_end0:
        ret
        done with_branch_out

        .type callee, @function
callee: .cfi_startproc
        xor %eax, %eax
with_branch_out_end1:
        ret
        done callee

        function with_vector_start
        vzeroupper
with_vector_start_begin:
        xor %eax, %eax
with_vector_start_end0:
        ret
        done with_vector_start

        function looping
1:      dec %edi
        jnz 1b
        ret
        done looping

        function empty
        ret
        done empty

        function with_inline_table
        lea 1f(%rip), %rdx
        movslq (%rdx,%rdi,4), %rax
        add %rdx, %rax
        jmp *%rax
1:      .long 0xc3c3c3c3
        ret
        done with_inline_table

        function with_unknown_jump
        mov (%rdi), %rax
        jmp *%rax
        ret
        done with_unknown_jump

        function unprobeable
        lock xadd %eax, (%rdi)
        ret
        done unprobeable

        function overlapping
        test %edi, %edi
        je 1f + 1
1:      mov $0xc3, %al
        ret
        done overlapping

        .section .rodata
cases:  .long case0 - cases, case1 - cases
        .section .note.GNU-stack, "", @progbits
