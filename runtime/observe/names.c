#include "observe/names.h"

#include "observe/watchdog/blocked.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Weak, so that a C program needs no C++ library. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status)
    __attribute__((weak, visibility("default")));

struct naming {
    uintptr_t pc;
    struct clf_code_place *place;
};

static void locate(void *argument)
{
    const struct naming *naming = argument;
    clf__trace_locate(naming->pc, naming->place);
}

void clf__name_code(uintptr_t pc, struct clf_code_place *place)
{
    clf__call_with_a_free_descriptor(locate, &(struct naming){pc, place});
    /* Only mangled names: the demangler would take a C function "f" for the type float. */
    if (!__cxa_demangle || strncmp(place->function, "_Z", 2) != 0)
        return;
    char *plain = __cxa_demangle(place->function, NULL, NULL, &(int){0});
    if (plain)
        snprintf(place->function, sizeof place->function, "%s", plain);
    free(plain);
}
