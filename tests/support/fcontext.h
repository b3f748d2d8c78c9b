/* Boost.Context's entry points, for C, under the names of its releases up to 1.86 and after. */
#ifndef CLF_TEST_FCONTEXT_H
#define CLF_TEST_FCONTEXT_H

#include <stddef.h>

struct transfer {
    void *from, *data;
};

typedef void *make_fcontext_fn(void *top, size_t size, void (*function)(struct transfer));
typedef struct transfer jump_fcontext_fn(void *to, void *data);
typedef struct transfer ontop_fcontext_fn(void *to, void *data,
                                          struct transfer (*function)(struct transfer));

make_fcontext_fn make_fcontext;
jump_fcontext_fn jump_fcontext;
ontop_fcontext_fn ontop_fcontext;

make_fcontext_fn
    newer_make_fcontext __asm__("_ZN5boost7context6detail13make_fcontextEPvmPFvNS1_10transfer_tEE");
jump_fcontext_fn newer_jump_fcontext __asm__("_ZN5boost7context6detail13jump_fcontextEPvS2_");
ontop_fcontext_fn newer_ontop_fcontext __asm__(
    "_ZN5boost7context6detail14ontop_fcontextEPvS2_PFNS1_10transfer_tES3_E");

#endif
