/* mincore is the cheapest way to ask. But systemd's usual filter for services, @system-service,
 * kills a process that calls it, and a thread cannot learn what its seccomp filter allows. So a
 * thread that has any filter reads /proc's pagemap instead. If that cannot be opened, as without
 * /proc or after a change of user, it reads the stack itself. */
#include "stack/residency.h"

#include "stack/os.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PAGES_PER_CALL = 128,
    PAGEMAP_PRESENT_BIT = 63,
    GAP_BYTES = 32 << 10,
};

/* Sets the lowest bit of states[i] if page i of the `count` at `low` is in memory. Returns false if
 * the kernel refuses. */
static bool ask_kernel(const struct clf_residency *residency, char *low, size_t count,
                       unsigned char *states)
{
    if (residency->method == CLF_RESIDENCY_BY_MINCORE)
        return mincore(low, count * clf__os_page_size(), states) == 0;
    uint64_t entries[PAGES_PER_CALL];
    size_t size = count * sizeof *entries;
    uintptr_t offset = (uintptr_t)low / clf__os_page_size() * sizeof *entries;
    if (syscall(SYS_pread64, residency->pagemap, entries, size, offset) != (long)size)
        return false;
    for (size_t i = 0; i < count; i++)
        states[i] = (unsigned char)(entries[i] >> PAGEMAP_PRESENT_BIT);
    return true;
}

static size_t pages_to_ask_for(const char *low, const char *high)
{
    size_t left = (size_t)(high - low) / clf__os_page_size();
    return left < PAGES_PER_CALL ? left : PAGES_PER_CALL;
}

/* Each page that was never used costs a fault to read. So this looks downwards from `high`, and
 * takes a gap of zeros for the end of what was used. */
__attribute__((no_sanitize_address)) static char *first_by_reading(const char *low, char *high)
{
    const uintptr_t *word = (const void *)high;
    uintptr_t used = (uintptr_t)high;
    while ((const char *)word > low && used - (uintptr_t)word < GAP_BYTES)
        if (*--word)
            used = (uintptr_t)word;
    return (char *)(used & -clf__os_page_size());
}

/* The calls on the file bypass libc's wrappers, which are cancellation points. */
static void choose_method(struct clf_residency *residency)
{
    residency->method = CLF_RESIDENCY_BY_MINCORE;
    int mode = prctl(PR_GET_SECCOMP);
    if (mode == 0 || (mode < 0 && errno == EINVAL)) /* EINVAL: a kernel without seccomp */
        return;
    residency->pagemap =
        (int)syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
    residency->method =
        residency->pagemap >= 0 ? CLF_RESIDENCY_BY_PAGEMAP : CLF_RESIDENCY_BY_READING;
}

char *clf__residency_first(struct clf_residency *residency, char *low, char *high)
{
    size_t page = clf__os_page_size();
    if (residency->method == CLF_RESIDENCY_UNDECIDED)
        choose_method(residency);
    if (residency->method == CLF_RESIDENCY_BY_READING)
        return first_by_reading(low, high);
    while (low < high) {
        unsigned char states[PAGES_PER_CALL];
        size_t count = pages_to_ask_for(low, high), absent = 0;
        if (ask_kernel(residency, low, count, states))
            while (absent < count && !(states[absent] & 1))
                absent++;
        low += absent * page;
        if (absent < count)
            break;
    }
    return low;
}

bool clf__residency_add(struct clf_residency *residency, char *low, const char *high,
                        uint64_t *bytes)
{
    size_t page = clf__os_page_size();
    if (residency->method == CLF_RESIDENCY_UNDECIDED)
        choose_method(residency);
    if (residency->method == CLF_RESIDENCY_BY_READING)
        return false;
    for (size_t count; low < high; low += count * page) {
        unsigned char states[PAGES_PER_CALL];
        count = pages_to_ask_for(low, high);
        if (!ask_kernel(residency, low, count, states))
            return errno == ENOMEM; /* it has been unmapped */
        for (size_t i = 0; i < count; i++)
            *bytes += (states[i] & 1U) * page;
    }
    return true;
}

void clf__residency_deinit(struct clf_residency *residency)
{
    if (residency->method == CLF_RESIDENCY_BY_PAGEMAP)
        syscall(SYS_close, residency->pagemap);
}
