#include "base/safe_read.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

size_t clf__read_memory_of(pid_t tid, uintptr_t address, void *buffer, size_t size)
{
    ssize_t got = process_vm_readv(tid, &(struct iovec){buffer, size}, 1,
                                   &(struct iovec){(void *)address, size}, 1, 0);
    return got > 0 ? (size_t)got : 0;
}

size_t clf__read_own_memory(uintptr_t address, void *buffer, size_t size)
{
    int callers_errno = errno;
    /* Not getpid(): that id is the main thread's, which may have exited. */
    size_t got = clf__read_memory_of(gettid(), address, buffer, size);
    errno = callers_errno;
    return got;
}
