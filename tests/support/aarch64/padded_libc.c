/* glibc links these two into each object that calls them, and Debian 12's copies have no
 * landing pads. These stand in for those of a distribution that enforces BTI. */
#include <pthread.h>
#include <stdlib.h>

#define PER_OBJECT __attribute__((visibility("hidden")))

extern PER_OBJECT void *__dso_handle;
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *dso);
int __cxa_atexit(void (*function)(void), void *argument, void *dso);

PER_OBJECT int pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void))
{
    return __register_atfork(prepare, parent, child, __dso_handle);
}

PER_OBJECT int atexit(void (*func)(void))
{
    return __cxa_atexit(func, NULL, __dso_handle);
}
