/* System calls that give a negative errno value. */
#ifndef CLF_IO_SYSTEM_H
#define CLF_IO_SYSTEM_H

#include "context.h"

#include <sys/syscall.h>
#include <unistd.h>

/* Out of line: a compiler keeps errno's address across a wait, which may change threads. */
int clf__errno(void);

static inline long clf__result(long returned)
{
    return returned < 0 ? -clf__errno() : returned;
}

static inline int clf__int_result(long returned)
{
    return (int)clf__result(returned);
}

/* Bypasses libc. Debian's libc has no frame pointers, so `perf record -g` would lose the fiber's
 * stack in every sample taken in the kernel; and ThreadSanitizer would see races on our own
 * descriptors. */
#define CLF_SYSCALL(name, ...) CLF_SYSCALL_PADDED(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define CLF_SYSCALL_PADDED(number, a, b, c, d, e, f, ...) \
    clf__int_system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* No transfer is larger than an int. */
static inline int clf__int_system_call(long number, long a, long b, long c, long d, long e, long f)
{
    return (int)clf__system_call(number, a, b, c, d, e, f);
}

#endif
