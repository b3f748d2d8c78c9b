#include "stack/os.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

size_t clf__os_page_size(void)
{
    return (size_t)getpagesize();
}

size_t clf__os_page_table_span(void)
{
    return clf__os_page_size() / sizeof(uint64_t) * clf__os_page_size();
}

/* Replaces what is at `address`, unless that is NULL. */
static void *map_inaccessible(void *address, size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK | (address ? MAP_FIXED : 0);
    void *mapping = mmap(address, size, PROT_NONE, flags, -1, 0);
    /* One touched byte must not cost 2 MiB. Kernels without huge pages refuse, harmlessly. */
    if (mapping != MAP_FAILED)
        madvise(mapping, size, MADV_NOHUGEPAGE);
    return mapping;
}

/* mmap says ENOMEM for every limit. When even one page is refused, and no limit
 * on address space or locked memory is the reason, it is the count of mappings. */
static int explain_failed_mmap(void)
{
    struct rlimit address_space;
    void *page = map_inaccessible(NULL, 1);
    if (page != MAP_FAILED) {
        munmap(page, 1);
        return -ENOMEM;
    }
    if (errno == ENOMEM && getrlimit(RLIMIT_AS, &address_space) == 0 &&
        address_space.rlim_cur == RLIM_INFINITY)
        return -CLF_EMAPLIMIT;
    return -ENOMEM;
}

int clf__os_reserve(size_t size, char **memory)
{
    void *mapping = map_inaccessible(NULL, size);
    if (mapping == MAP_FAILED)
        return explain_failed_mmap();
    *memory = mapping;
    return 0;
}

int clf__os_open(char *memory, size_t size)
{
    if (mprotect(memory, size, PROT_READ | PROT_WRITE) == 0)
        return 0;
    /* Find out which limit it was: only the one on mappings also applies to read-only memory. */
    if (mprotect(memory, size, PROT_READ) != 0)
        return -CLF_EMAPLIMIT;
    mprotect(memory, size, PROT_NONE);
    return -ENOMEM;
}

int clf__os_close(char *memory, size_t size)
{
    return mprotect(memory, size, PROT_NONE) == 0 ? 0 : -CLF_EMAPLIMIT;
}

bool clf__os_install_guard(char *memory, size_t size)
{
    /* An emulator that ignores madvise reports success, and would leave no guard. It gives itself
     * away by accepting invalid advice too. */
    static _Atomic int advice_is_checked = -1;
    if (advice_is_checked < 0)
        advice_is_checked = madvise(memory, size, -1) != 0;
    return advice_is_checked && madvise(memory, size, MADV_GUARD_INSTALL) == 0;
}

bool clf__os_discard(char *memory, size_t size)
{
    return madvise(memory, size, MADV_DONTNEED) == 0;
}

bool clf__os_renew(char *memory, size_t size)
{
    if (!clf__os_discard(memory, clf__os_page_size()) ||
        map_inaccessible(memory, size) == MAP_FAILED)
        return false;
    /* mlockall(MCL_FUTURE) locks the new mapping though the old one was not, and opening it would
     * then fill all of it. */
    if (!clf__os_discard(memory, clf__os_page_size()))
        munlock(memory, size);
    return true;
}

bool clf__os_unmap(char *memory, size_t size)
{
    return munmap(memory, size) == 0;
}
