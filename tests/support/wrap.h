/* Replacing a function through the linker's --wrap, and counting heap blocks that way. */
#ifndef CLF_TEST_WRAP_H
#define CLF_TEST_WRAP_H

#include <stdatomic.h>
#include <stddef.h>

/* Begins the definition of a replacement for `name`, in a program linked with --wrap=name. The
 * original is __real_name. Calls made inside libc and other shared libraries are not replaced. */
#define WRAP(type, name, ...)                      \
    __typeof__(name) __real_##name, __wrap_##name; \
    __attribute__((used)) type __wrap_##name(__VA_ARGS__)

/* Returns an allocator's result, and adds one to `blocks` unless the allocation failed. */
static inline void *counted(atomic_long *blocks, void *block)
{
    *blocks += block != NULL;
    return block;
}

#endif
