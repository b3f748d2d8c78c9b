/* System calls that give a negative errno value. */
#ifndef CLF_IO_SYSTEM_H
#define CLF_IO_SYSTEM_H

#include <clearfiber/base.h>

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

/* Bypasses libc, for the library's own descriptors: ThreadSanitizer would see races on them. */
#define CLF_SYSCALL(name, ...) clf__int_result(syscall(SYS_##name, __VA_ARGS__))

#endif
