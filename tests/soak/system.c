#include "soak/system.h"

#include "soak/counts.h"
#include "soak/soak.h"
#include "support/wrap.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_long blocks, mapped_bytes, threads;
static atomic_uint odds;
static _Atomic uint64_t dice;
static _Thread_local volatile bool spared; /* or a store before malloc could be optimised out */

struct holdings system_holdings(void)
{
    return (struct holdings){blocks, mapped_bytes, threads};
}

void system_refuse(unsigned new_odds, uint64_t seed)
{
    dice = seed;
    odds = new_odds;
}

/* These two are not inlined: a fiber that migrates must not cache a thread-local's address. */
__attribute__((noinline)) void system_spare_this_thread(bool is_spared)
{
    spared = is_spared;
}

static __attribute__((noinline)) bool refuses(enum count kind)
{
    unsigned one_in = odds;
    if (!one_in || spared)
        return false;
    uint64_t roll = atomic_fetch_add(&dice, 0x9e3779b97f4a7c15);
    roll ^= roll >> 29;
    if (random_below(&roll, one_in) != 0)
        return false;
    count(kind, 1);
    errno = ENOMEM;
    return true;
}

bool was_refused(long result)
{
    if (result != -ENOMEM && result != -CLF_EMAPLIMIT && result != -EAGAIN)
        return false;
    count(REFUSALS, 1);
    clf_shield_begin();
    clf_sleep(clf_after(100 * CLF_MICROSECOND));
    clf_shield_end();
    return true;
}

bool succeeded(int result)
{
    REQUIRE(result == 0 || was_refused(result));
    return result == 0;
}

/* What libc allocates for itself is neither counted nor refused. */
WRAP(void *, malloc, size_t size)
{
    return refuses(FAILED_ALLOCATIONS) ? NULL : counted(&blocks, __real_malloc(size));
}

WRAP(void *, calloc, size_t number, size_t size)
{
    return refuses(FAILED_ALLOCATIONS) ? NULL : counted(&blocks, __real_calloc(number, size));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size)
{
    return refuses(FAILED_ALLOCATIONS) ? NULL
                                       : counted(&blocks, __real_aligned_alloc(alignment, size));
}

WRAP(char *, strdup, const char *text)
{
    return refuses(FAILED_ALLOCATIONS) ? NULL : counted(&blocks, __real_strdup(text));
}

WRAP(void *, reallocarray, void *block, size_t number, size_t size)
{
    if (refuses(FAILED_ALLOCATIONS))
        return NULL;
    bool is_new = !block;
    void *moved = __real_reallocarray(block, number, size);
    return is_new ? counted(&blocks, moved) : moved;
}

WRAP(void *, realloc, void *block, size_t size)
{
    return __wrap_reallocarray(block, 1, size);
}

/* The stream's text is a block that the caller frees. */
WRAP(FILE *, open_memstream, char **text, size_t *size)
{
    return refuses(FAILED_ALLOCATIONS) ? NULL : counted(&blocks, __real_open_memstream(text, size));
}

WRAP(void, free, void *block)
{
    blocks -= block != NULL;
    __real_free(block);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, clf_fn *fn,
     void *arg)
{
    int error =
        refuses(FAILED_THREADS) ? EAGAIN : __real_pthread_create(thread, attributes, fn, arg);
    threads += !error;
    return error;
}

WRAP(int, pthread_join, pthread_t thread, void **result)
{
    int error = __real_pthread_join(thread, result);
    threads -= !error;
    return error;
}

pthread_t system_start_thread(clf_fn *fn, void *arg)
{
    pthread_t thread;
    REQUIRE(__real_pthread_create(&thread, NULL, fn, arg) == 0);
    threads++;
    return thread;
}

/* These replace libc's for the whole process, so as to reach the sampler and its signal handler. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved
void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (refuses(FAILED_MAPPINGS))
        return MAP_FAILED;
    long memory = syscall(SYS_mmap, address, size, (long)protection, (long)flags, (long)fd, offset);
    /* The library asks for a fixed address only to replace memory of its own. */
    mapped_bytes += memory == -1 || (flags & MAP_FIXED) ? 0 : (long)size;
    return (void *)memory;
}

void *mremap(void *address, size_t size, size_t new_size, int flags, ...)
{
    REQUIRE(flags == MREMAP_MAYMOVE);
    if (refuses(FAILED_MAPPINGS))
        return MAP_FAILED;
    long memory = syscall(SYS_mremap, address, size, new_size, (long)flags);
    mapped_bytes += memory == -1 ? 0 : (long)new_size - (long)size;
    return (void *)memory;
}

int munmap(void *address, size_t size)
{
    long result = syscall(SYS_munmap, address, size);
    mapped_bytes -= result == 0 ? (long)size : 0;
    return (int)result;
}

int mprotect(void *address, size_t size, int protection)
{
    if (refuses(FAILED_PROTECTIONS))
        return -1;
    return (int)syscall(SYS_mprotect, address, size, (long)protection);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
