#ifndef CLF_BASE_PREFIX_H
#define CLF_BASE_PREFIX_H

#include <stdbool.h>
#include <string.h>

/* `text` may be NULL, as the name of a nameless function is. */
static inline bool clf__starts_with(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

#endif
