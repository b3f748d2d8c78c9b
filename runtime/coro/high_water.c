/* A stack's high-water mark: its lowest byte that is not zero. Pages that shrink.c frees read as
 * zeros again, so a pooled stack also remembers the lowest such byte that they held. */
#include "coro/coro.h"
#include "stack/os.h"

#include <string.h>

void clf__coro_clear_stack(clf_coro *coro)
{
    char *dirty = coro->stack;
    if (coro->pooled) {
        coro->pooled->freed_high_water = 0;
        /* Discarded pages read as zeros, and cost nothing until they are used. */
        char *top_page = (char *)coro - (uintptr_t)coro % clf__os_page_size();
        if (clf__os_discard(dirty, (size_t)(top_page - dirty)))
            dirty = top_page;
    }
    memset(dirty, 0, (size_t)((char *)coro - dirty));
}

/* The greater of the remembered mark and the mark within the words from `word` up to `end`. */
__attribute__((no_sanitize_address)) static size_t
high_water_in(const clf_coro *coro, const uintptr_t *word, const uintptr_t *end)
{
    size_t remembered = coro->pooled ? coro->pooled->freed_high_water : 0;
    const uintptr_t *known = (const uintptr_t *)(const void *)coro - remembered / sizeof *word;
    if (end > known)
        end = known;
    clf__tools_overlook_reads(true);
    while (word < end && *word == 0)
        word++;
    clf__tools_overlook_reads(false);
    return word < end ? (size_t)((const char *)coro - (const char *)word) : remembered;
}

void clf__coro_keep_high_water(clf_coro *coro, const void *low, const void *high)
{
    coro->pooled->freed_high_water = high_water_in(coro, low, high);
}

size_t clf_coro_stack_high_water(const clf_coro *coro)
{
    const uintptr_t *top = (const void *)coro;
    return high_water_in(coro, top - ((const char *)coro - coro->stack) / (ptrdiff_t)sizeof *top,
                         top);
}
