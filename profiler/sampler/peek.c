#include "peek.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE 4096 /* the smallest page size */
#define PAGES_KEPT 128

static uintptr_t readable[PAGES_KEPT];

void clf__peek_forget(void)
{
    memset(readable, 0, sizeof readable);
}

/* Tests whether a page is readable, by passing it to sigprocmask with an invalid operation. The
 * kernel reads the mask first, so the error is EFAULT for a bad page and otherwise EINVAL. Unlike
 * the other ways to ask, this needs no descriptor, and no sandbox forbids it. */
static bool probe(uintptr_t page)
{
    return syscall(SYS_rt_sigprocmask, -1, page * PAGE, NULL, sizeof(uint64_t)) != 0 &&
           errno == EINVAL;
}

bool clf__is_readable(uintptr_t address, size_t size)
{
    if (address < PAGE || address + size < address)
        return false;
    for (uintptr_t page = address / PAGE; page <= (address + size - 1) / PAGE; page++) {
        if (readable[page % PAGES_KEPT] != page && !probe(page))
            return false;
        readable[page % PAGES_KEPT] = page;
    }
    return true;
}

bool clf__peek(uintptr_t address, void *to, size_t size)
{
    if (!clf__is_readable(address, size))
        return false;
    memcpy(to, (const void *)address, size);
    return true;
}
