/* Saves the samples before the calls that end a program without running its destructors.
 * libc's exec functions do not call each other through the PLT, so each needs a wrapper. */
#include "sampler.h"
#include "wrap.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

typedef int exec_fn(const char *program, char *const arguments[], char *const environment[]);

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved
CLF_WRAPPER void _exit(int status)
{
    clf__sampler_save();
    CLF_NEXT(_exit)(status);
    __builtin_unreachable();
}

CLF_WRAPPER void _Exit(int status)
{
    _exit(status);
}

CLF_WRAPPER int execve(const char *path, char *const arguments[], char *const environment[])
{
    clf__sampler_save();
    return CLF_NEXT(execve)(path, arguments, environment);
}

CLF_WRAPPER int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    clf__sampler_save();
    return CLF_NEXT(execvpe)(name, arguments, environment);
}

CLF_WRAPPER int fexecve(int fd, char *const arguments[], char *const environment[])
{
    clf__sampler_save();
    return CLF_NEXT(fexecve)(fd, arguments, environment);
}

CLF_WRAPPER int execveat(int directory, const char *path, char *const arguments[],
                         char *const environment[], int flags)
{
    clf__sampler_save();
    return CLF_NEXT(execveat)(directory, path, arguments, environment, flags);
}

CLF_WRAPPER int execv(const char *path, char *const arguments[])
{
    return execve(path, arguments, environ);
}

CLF_WRAPPER int execvp(const char *name, char *const arguments[])
{
    return execvpe(name, arguments, environ);
}

static int exec_list(exec_fn *exec, const char *program, const char *first, va_list rest,
                     bool has_environment)
{
    size_t count = 0;
    va_list counted;
    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char *arguments[count + 1];
    arguments[0] = (char *)(uintptr_t)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    return exec(program, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define WRAP_LIST(name, exec, has_environment)                               \
    CLF_WRAPPER int name(const char *program, const char *first, ...)        \
    {                                                                        \
        va_list rest;                                                        \
        va_start(rest, first);                                               \
        int result = exec_list(exec, program, first, rest, has_environment); \
        va_end(rest);                                                        \
        return result;                                                       \
    }

WRAP_LIST(execl, execve, false)
WRAP_LIST(execle, execve, true)
WRAP_LIST(execlp, execvpe, false)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
