# Never run: entry_stub_test.c classifies each labelled return address, with symbols and without.
#   root_*   a root, since it zeroes the frame pointer
#   stub_*   an entry stub that does not
#   none_*   neither
# A name that ends in _named holds only where there are symbols.
    .text

.macro function name
    .type \name, @function
\name:
.endm
# Compiled code, which bounds the assembly before it even in a stripped file.
.macro fence
    .balign 16
    .cfi_startproc
    ret
    .cfi_endproc
.endm

    .globl _start
function _start
    .cfi_startproc
    call noreturn_in_mid_stack
    call switches_and_zeroes
    call passes_through
    jne cold_part
    ret
    .cfi_endproc

function die
    .cfi_startproc
    ud2
    .cfi_endproc

# Without symbols, only a return and padding part the stub from the switch.
function switch
    movq %rdi, %rbp
    movq %rsi, %rsp
    ret
    .balign 16
function copies_then_zeroes
    movq %rbp, %rbx
    xorl %ebp, %ebp
    movq 64(%rbx), %rdi
    movq $0, 64(%rbx)
    call *72(%rbx)
root_photon:
    movq %rbx, %rdi
    call die
root_photon_again:
    fence

function keeps_its_record
    movq 64(%rbp), %rdi
    call *72(%rbp)
stub_photon:
    movq %rbp, %rdi
    call die
    fence

function moves_zero
    movq $0, %rbp
    andq $-16, %rsp
    call die
root_by_mov:
    hlt
    fence

function aligns_and_loops
    subq $8, %rsp
    subl %ebp, %ebp
1:  call *%r12
root_loop:
    jmp 1b
    fence

function aligns_and_passes
    subq $8, %rsp
    movq %r12, %rdi
    call die
stub_argument:
    jmp die
    fence

function switches_and_zeroes
    .cfi_startproc
    pushq %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    movq %rsp, %rbp
    .cfi_def_cfa_register %rbp
    movq %rdi, %rsp
    xorl %ebp, %ebp
    call *%rsi
root_inline_assembly:
    ud2
    .cfi_endproc

# Its end is known only from the next symbol.
function ends_in_a_call
    xorl %ebp, %ebp
    call *%rbx
root_before_assembly_named:
    call die
function next_function
    ret
    fence

function saves_and_returns
    pushq %rbp
    xorl %ebp, %ebp
    call *%rdi
none_returns:
    popq %rbp
    ret
    fence

function saves_in_a_register
    movq %rbp, %rbx
    xorl %ebp, %ebp
    call *%rdi
none_restores_and_jumps:
    movq %rbx, %rbp
    jmp die
    fence

function clobbers_and_returns
    xorl %ebp, %ebp
    call *%rdi
none_returns_on_one_path:
    testl %eax, %eax
    jz 1f
    ud2
1:  ret
    fence

function clobbers_and_tail_calls
    xorl %ebp, %ebp
    call *%rdi
none_tail_call:
    jmp die
    fence

function returns_by_a_jump
    xorl %ebp, %ebp
    call *%rdi
none_indirect_jump:
    popq %rcx
    jmp *%rcx
    fence

# Labels split it for a symbol table.
function has_labels
    pushq %rbp
inner_label:
    xorl %ebp, %ebp
    call *%rdi
none_between_labels:
    call die
last_label:
    popq %rbp
    ret
    fence

function has_a_block_after_its_return
    pushq %rbp
    testl %edi, %edi
    jz 1f
    popq %rbp
    ret
1:  xorl %ebp, %ebp
    call *%rsi
none_late_block:
    ud2
    fence

function noreturn_in_mid_stack
    subq $8, %rsp
    xorl %ebp, %ebp
    call *%rdi
none_is_called:
    ud2
    fence

function passes_through
    call *%rdi
none_frameless_but_called:
    ud2
    fence

# A thread's function: reached through a pointer, endless, and with a counter in %rbp.
function counts_for_ever
    .cfi_startproc
    pushq %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    xorl %ebp, %ebp
1:  call *%rdi
none_counter:
    incl %ebp
    jmp 1b
    .cfi_endproc

# The same, where the compiler saves no register for a function that cannot return.
function counts_without_saving
    pushq %rax
    xorl %ebp, %ebp
1:  call *%rdi
none_unsaved_counter:
    incl %ebp
    jmp 1b
    fence

function serves_for_ever
    pushq %rbx
    movq %rdi, %rbx
1:  call *(%rbx)
none_endless:
    jmp 1b
    fence

# gcc does not align the stack for a callee that it knows.
function spins_for_ever
1:  call die
none_unaligned:
    jmp 1b
    fence

function zeroes_on_one_path
    subq $8, %rsp
    testl %edi, %edi
    jz 1f
    xorl %ebp, %ebp
1:  call die
none_bypassed:
    ud2
    fence

function zeroes_a_neighbour
    subq $8, %rsp
    xorl %r13d, %r13d
    movl $0xed31, %eax
    call die
none_other_register:
    ud2
    fence

# An interpreter's handlers keep their state in callee-saved registers, and jump to one another.
function handler
    movq %r12, %rdi
    call die
none_handler:
    jmp dispatch
function handler_that_falls_through
    call *8(%r13)
none_falls_through:
    incq %r14
function dispatch
    jmp *(%r14)
    fence

function exits_by_a_system_call
    xorl %ebp, %ebp
    call *%rbx
root_system_call:
    movl $60, %eax
    syscall
    fence

function returns_after_an_exit
    xorl %ebp, %ebp
    call *%rbx
root_exit_named:
    call abort
    ret
function abort
    ud2
    fence

function cold_part
    call *%rax
none_cold:
    call die
    fence

function landing_pad
    .cfi_startproc
    .cfi_def_cfa_offset 16
    movq %rbx, %rdi
    call die
none_landing_pad:
    .cfi_endproc
    fence
