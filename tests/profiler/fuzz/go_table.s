# A seed: the least that passes for a Go program on x86_64, since a real one takes megabytes.
# MAGIC chooses the table's version, from 1.16 on.
.macro field absolute, relative
    .if MAGIC == 0xfffffffa
    .quad \absolute
    .else
    .long \relative
    .endif
.endm
.macro row code, entry
    field \code, \code-_start
    field \entry-functions, \entry-functions
.endm
.macro function code, name, flags
    field \code, \code-_start
    .long \name - names, 0, 0, sizes - values
    .fill 4 + (MAGIC & 1), 4, 0
    .byte 0, \flags, 0, 0
.endm

    .text
    .globl _start
_start:
    xor %ebp, %ebp
    call work
    ud2
work:
    push %rbp
    mov %rsp, %rbp
    call work
    pop %rbp
    ret
end:

    .section .gopclntab, "a"
table:
    .long MAGIC
    .byte 0, 0, 1, 8
    .quad 2, 0
    .if MAGIC != 0xfffffffa
    .quad 0
    .endif
    .quad names - table, 0, 0, values - table, functions - table
names:
    .asciz "runtime.mcall"
work_name:
    .asciz "main.work"
values:
    .byte 0
sizes:
    .byte 2, 1, 16, 9, 15, 1, 0
functions:
    row _start, first
    row work, second
    row end, functions
first:
    function _start, names, 2
second:
    function work, work_name, 0

    .data
module:
    .quad table, names
    .fill 20, 8, 0
    .quad _start
