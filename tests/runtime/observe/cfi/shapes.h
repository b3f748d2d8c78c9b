/* Functions without frame pointers, each with another kind of frame. Each calls `next`. */
#ifndef CLF_TEST_CFI_SHAPES_H
#define CLF_TEST_CFI_SHAPES_H

#include <stddef.h>

/* A list of calls to make, one inside the other. */
struct call {
    void (*fn)(const struct call *next);
};

static inline __attribute__((always_inline)) void go_on(const struct call *next)
{
    next->fn(next + 1);
    __asm__ volatile(""); /* so that it is no tail call */
}

enum {
    SHAPE_COUNT = 7
};
extern const struct call shapes[SHAPE_COUNT];

/* These have no CFI. The second keeps no frame pointer either, and has data in that register. */
void without_cfi(const struct call *next);
void without_anything(const struct call *next);

#endif
