/* The table of functions that Go's linker puts in every program, and that stripping leaves. */
#ifndef CLF_SYMBOLS_GO_TABLE_H
#define CLF_SYMBOLS_GO_TABLE_H

#include "symbols/object.h"

/* The values are Go's. Before 1.18 only the first two are known, from the runtime's names. */
enum clf_go_flag {
    CLF_GO_TOP_FRAME = 1 << 0, /* Go's own tracebacks end here */
    CLF_GO_WRITES_SP = 1 << 1, /* it may move to another stack */
    CLF_GO_ASSEMBLY = 1 << 2,
};

struct clf_go_function {
    struct clf_range range;
    const char *name; /* lasts as long as the object */
    unsigned flags;
    uint32_t frame_sizes; /* where its frame's size at each address is listed */
};

/* 0 unless Go's linker made the object, or a part of it. */
size_t clf_go_function_count(struct clf_object *object);

/* Both return false if there is no such function, or the table is damaged. */
bool clf_go_function_at(struct clf_object *object, size_t index, struct clf_go_function *function);
bool clf_go_function_around(struct clf_object *object, uint64_t address,
                            struct clf_go_function *function);

/* How far the function has moved the stack pointer at that address, or -1 if that is not listed. */
int64_t clf_go_frame_size(const struct clf_object *object, const struct clf_go_function *function,
                          uint64_t address);

#endif
