// A label FUNCTION_begin or FUNCTION_endN is where a probe belongs. There must be no others.
        .macro function name
        .globl \name
        .type \name, %function
\name:  .cfi_startproc
        .endm
        .macro done name
        .cfi_endproc
        .size \name, . - \name
        .endm

        .text
        function with_data              // the data holds the bytes of `ret`
with_data_begin:
        mov w0, #1
        b 1f
        .word 0xd65f03c0
1:
with_data_end0:
        ret
        done with_data

        function with_table
with_table_begin:
        ldrb w0, [x2, w0, uxtw]
        adr x3, 1f
        add x0, x3, w0, sxtb #2
        br x0
1:
with_table_end0:
        ret
        mov x16, x1
with_table_end1:
        br x16
        done with_table

        .type callee, %function
callee: .cfi_startproc
        mov w0, #0
with_branch_out_end1:
        ret
        done callee

        function with_branch_out        // a tail call that may not be taken, and leads backwards
with_branch_out_begin:
        tbz w0, #3, callee
with_branch_out_end0:
        ret
        done with_branch_out

        function looping
1:      subs w0, w0, #1
        b.ne 1b
        ret
        done looping

        function empty
        ret
        done empty

        function with_inline_table
        ldr w1, 1f
        add x0, x0, x1
        br x0
1:      .word 0xd65f03c0
        ret
        done with_inline_table

        function with_unknown_jump
        ldr x1, [x0]
        br x1
        ret
        done with_unknown_jump

        function unprobeable
        mov w0, #0
        .inst 0xd65f0bff                // retaa
        done unprobeable

        .section .note.GNU-stack, "", %progbits
