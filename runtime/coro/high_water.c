/* A stack's high-water mark: its lowest byte that is not zero. */
#include "coro/coro.h"
#include "stack/os.h"

#include <string.h>

void clf__coro_clear_stack(clf_coro *coro)
{
    char *dirty = coro->stack;
    if (coro->pooled) {
        /* Discarded pages read as zeros, and cost nothing until they are used. */
        char *top_page = (char *)coro - (uintptr_t)coro % clf__os_page_size();
        if (clf__os_discard(dirty, (size_t)(top_page - dirty)))
            dirty = top_page;
    }
    memset(dirty, 0, (size_t)((char *)coro - dirty));
}

__attribute__((no_sanitize_address)) size_t clf_coro_stack_high_water(const clf_coro *coro)
{
    const uintptr_t *top = (const void *)coro;
    const uintptr_t *word = top - ((const char *)coro - coro->stack) / (ptrdiff_t)sizeof *word;
    clf__tools_overlook_reads(true);
    while (word < top && *word == 0)
        word++;
    clf__tools_overlook_reads(false);
    return (size_t)(top - word) * sizeof *word;
}
