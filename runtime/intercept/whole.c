/* A static link takes a file from the archive only if the program names something in it, but it is
 * other libraries that call most hooks. Every hook needs scope.c, which names this table, which
 * names an anchor in each file of hooks. */
#include "intercept/scope.h"

// clang-format off
#define FILES(X)                                                                         \
    X(cond) X(finishing) X(fortified) X(lookups) X(mutex) X(once) X(polls) X(rwlock)     \
    X(sleeps) X(sockets) X(transfer_hooks)
// clang-format on

#define X(file) extern const char clf__hooks_of_##file;
FILES(X)
#undef X

#define X(file) &clf__hooks_of_##file,
const char *const clf__all_hooks[] = {FILES(X)};
#undef X
