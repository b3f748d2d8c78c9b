#include "innermost.h"

#include "stack/trace.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

struct frames {
    void *addresses[32];
    int count;
};

static void print(const char *unwinder, const struct frames *frames)
{
    printf("%s:", unwinder);
    for (int i = 0; i < frames->count; i++) {
        struct clf_code_place place;
        clf__trace_locate((uintptr_t)frames->addresses[i] - 1, &place);
        printf(" %.*s", (int)strcspn(place.function, "."), *place.function ? place.function : "??");
    }
    putchar('\n');
    fflush(stdout);
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
    struct frames *frames = argument;
    if (_Unwind_GetIP(context) && frames->count < 32) /* libgcc ends any stack with a 0 */
        frames->addresses[frames->count++] = (void *)_Unwind_GetIP(context);
    return _URC_NO_REASON;
}

NAMED_FRAME void innermost(void)
{
    struct frames frames = {.count = 0};
    _Unwind_Backtrace(add_frame, &frames);
    print("libgcc", &frames);
    frames.count = backtrace(frames.addresses, 32);
    print("glibc", &frames);
#ifndef FULLY_STATIC
    /* Loaded privately: linked, it would stand in for the other two. */
    void *libunwind = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    int (*unw_backtrace)(void **, int) = libunwind ? dlsym(libunwind, "unw_backtrace") : NULL;
    frames.count = unw_backtrace ? unw_backtrace(frames.addresses, 32) : 0;
    print("libunwind", &frames);
#endif
    if (frames.count >= 0)
        __builtin_trap();
}
