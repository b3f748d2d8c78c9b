/* Assembler macros and tables that every architecture's assembly shares. */

/* `visibility` is default, hidden or local. */
.macro function name, visibility=hidden
    .ifnc \visibility, local
    .globl \name
    .endif
    .ifc \visibility, hidden
    .hidden \name
    .endif
    .type \name, %function
\name:
    .cfi_startproc
.endm

.macro end_function name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro object name
    .p2align 3
    .globl \name
    .hidden \name
    .type \name, %object
\name:
.endm

/* The addresses that C needs, in the order of block.h and root.h. */
.macro address_tables
    .section .data.rel.ro, "aw"
object clf__routes
    .quad .Lresume, .Lsuspend, .Ltransfer
    .quad .Lresume_cxx, .Lsuspend_cxx, .Ltransfer_cxx
    .quad .Lresume, .Lsuspend, .Lpass
    .quad .Lresume_cxx, .Lsuspend_cxx, .Lpass_cxx
    .quad .Lresume_own_fp, .Lsuspend_own_fp, .Ldecline_transfer
    .quad .Ldecline_resume, .Ldecline_suspend, .Ldecline_transfer
    .quad .Lresume_forced, .Lsuspend_forced, .Ltransfer_forced
    .size clf__routes, . - clf__routes

object clf__root_addresses
    .quad .Lroot, .Llabelled_root, .Lstart, .Lexit
    .size clf__root_addresses, . - clf__root_addresses
.endm
