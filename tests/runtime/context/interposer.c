/* Stands between a program and glibc's swapcontext, as a sanitizer's runtime does. */
#include <dlfcn.h>
#include <stdio.h>
#include <ucontext.h>

int swapcontext(ucontext_t *restrict oucp, const ucontext_t *restrict ucp)
{
    __typeof__(swapcontext) *next = dlsym(RTLD_NEXT, "swapcontext");
    puts("interposed");
    return next(oucp, ucp);
}
