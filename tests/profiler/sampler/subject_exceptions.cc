#include "subject.h"

#include <dlfcn.h>

FRAME static void thrower()
{
    throw 1;
}

void exceptions()
{
    /* Were libunwind in the global scope, it could answer for the C++ unwinder. */
    REQUIRE(!dlsym(RTLD_DEFAULT, "unw_backtrace"));
    FOR_CPU_TIME(200)
    {
        try {
            thrower();
            abort();
        } catch (int value) {
            REQUIRE(value == 1);
        }
    }
}
