/* One address to name. Each source of names, such as a symbol table or DWARF, answers all of an
 * object's queries at once, sorted by address. */
#ifndef CLF_SYMBOLS_QUERY_H
#define CLF_SYMBOLS_QUERY_H

#include <stddef.h>
#include <stdint.h>

struct clf_query {
    uint64_t address;
    uint32_t frame;   /* the profile's nameless frame */
    uint32_t scope;   /* the innermost function around it, in struct clf_scopes; or 0 */
    const char *name; /* of the function that is not inlined, or NULL */
    const char *file; /* in the innermost function, or NULL */
    uint32_t line;
    const char *defined_in;  /* as in clf_frame, by the symbol table alone */
    uint64_t function_start; /* of a nameless function, by its CFI; or 0 */
};

/* The index of the first query at or above `address`, or `count`. */
static inline size_t clf_query_find(const struct clf_query *queries, size_t count, uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (queries[middle].address < address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

#endif
