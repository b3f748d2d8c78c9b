/* Reads addresses that may be invalid, such as those computed from wrong unwind tables. Unlike
 * base/safe_read.h it makes one system call for each page and not for each word, and works in any
 * sandbox. Call these only in a job (exclusive.h). */
#ifndef CLF_SAMPLER_PEEK_H
#define CLF_SAMPLER_PEEK_H

#include <clearfiber/base.h>

/* Empties the cache of readable pages. Each job that peeks must call this first. */
void clf__peek_forget(void);

bool clf__is_readable(uintptr_t address, size_t size);
bool clf__peek(uintptr_t address, void *to, size_t size);

#endif
