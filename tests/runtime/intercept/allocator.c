/* An allocator in a shared library, which locks, reads and yields as real ones do. It starts on its
 * first call, before any constructor of ours. Re-entering it aborts. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the names are libc's */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void start(void)
{
    int fd = open("/dev/zero", O_RDONLY);
    if (read(fd, &(char){0}, 1) != 1 || close(fd) != 0)
        abort();
}

static void do_bookkeeping(void)
{
    static __thread __attribute__((tls_model("initial-exec"))) volatile bool is_inside;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (is_inside)
        abort();
    is_inside = true;
    pthread_once(&once, start);
    pthread_mutex_lock(&lock);
    sched_yield();
    pthread_mutex_unlock(&lock);
    is_inside = false;
}

void *malloc(size_t size)
{
    do_bookkeeping();
    return __libc_malloc(size);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
void *calloc(size_t count, size_t size)
{
    do_bookkeeping();
    return __libc_calloc(count, size);
}
