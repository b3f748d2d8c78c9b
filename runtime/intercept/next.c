#include "intercept/next.h"

#include "intercept/scope.h"

#include <dlfcn.h>
#include <stdlib.h>

clf_any_fn *_Atomic clf__next[CLF_NEXT_COUNT];

static const char *const names[] = {
#define X(name) #name,
    CLF_NEXT_FUNCTIONS(X)
#undef X
};

static clf_any_fn *look_up(enum clf_next which)
{
#ifdef __x86_64__
    /* Here libc has an obsolete version of these too, with another layout, which dlsym may give. */
    if (which >= CLF_NEXT_pthread_cond_wait && which <= CLF_NEXT_pthread_cond_broadcast)
        return (clf_any_fn *)dlvsym(RTLD_NEXT, names[which], "GLIBC_2.3.2");
#endif
    return (clf_any_fn *)dlsym(RTLD_NEXT, names[which]);
}

clf_any_fn *clf__next_find(enum clf_next which)
{
    clf_any_fn *found = look_up(which);
    if (!found) {
        clf__complain("libclearfiber-intercept needs a shared libc, loaded after it, that has ",
                      names[which]);
        abort();
    }
    CLF_POKE(clf__next[which], found);
    return found;
}

/* dlsym is not signal-safe, and a handler may be the first to make some call. */
static __attribute__((constructor)) void find_all(void)
{
    for (enum clf_next which = 0; which < CLF_NEXT_COUNT; which++)
        CLF_POKE(clf__next[which], look_up(which));
}
