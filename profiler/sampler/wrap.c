#include "wrap.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>

static const char *const names[CLF_WRAPPED_COUNT] = {
#define X(name) #name,
    CLF_WRAPPED(X)
#undef X
};
static void *_Atomic functions[CLF_WRAPPED_COUNT];

void *clf__next_function(enum clf_wrapped which)
{
    void *function = atomic_load(&functions[which]);
    if (function)
        return function;
    function = dlsym(RTLD_NEXT, names[which]);
    if (!function) /* libc was loaded before us */
        function = dlsym(RTLD_DEFAULT, names[which]);
    atomic_store(&functions[which], function);
    return function;
}

/* Looks them all up in advance, since dlsym is not safe everywhere that _exit and exec are: in a
 * signal handler, or after vfork. */
__attribute__((constructor(101))) static void find_functions(void)
{
    for (enum clf_wrapped which = 0; which < CLF_WRAPPED_COUNT; which++)
        clf__next_function(which);
}

bool clf__are_wrappers_in_use(void)
{
    return dlsym(RTLD_DEFAULT, "pthread_create") != clf__next_function(CLF_WRAPPED_pthread_create);
}
