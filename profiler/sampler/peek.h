/* Reading addresses that may be wild, as those from wrong unwind tables are. For jobs only. */
#ifndef CLF_SAMPLER_PEEK_H
#define CLF_SAMPLER_PEEK_H

#include <clearfiber/base.h>

/* Forgets which pages were readable. Each job that peeks starts with this. */
void clf__peek_afresh(void);

bool clf__is_readable(uintptr_t address, size_t size);
bool clf__peek(uintptr_t address, void *to, size_t size);

#endif
