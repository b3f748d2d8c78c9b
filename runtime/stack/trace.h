/* Backtraces with names, for messages. Nothing here allocates, so a signal handler may call it. */
#ifndef CLF_STACK_TRACE_H
#define CLF_STACK_TRACE_H

#include <clearfiber/base.h>

struct clf_code_place {
    char function[512]; /* empty if the object has no symbol there */
    char object[256];
    uintptr_t address; /* the address within the object's file, which addr2line takes */
};

/* Finds the object and the function that contain `pc`. It reads the object's symbol table from
 * disk, since dladdr knows exported names only. If the file cannot be opened, errno says why. */
void clf__trace_locate(uintptr_t pc, struct clf_code_place *place);

/* Prints this thread's frames on standard error, from the one that a signal interrupted at `pc`. */
void clf__trace_print_from(uintptr_t pc);

#endif
