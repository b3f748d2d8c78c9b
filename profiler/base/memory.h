/* Allocation for a short-lived command: running out of memory ends it with status 2. */
#ifndef CLF_BASE_MEMORY_H
#define CLF_BASE_MEMORY_H

#include <stdarg.h>
#include <stddef.h>

#define CLF_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

__attribute__((noreturn)) void clf_out_of_memory(void);

/* Asks for huge pages under a large block from malloc, which may be NULL. The functions below do
 * this themselves. */
void clf_prefer_huge_pages(void *block, size_t size);

/* Returns zeroed memory. */
void *clf_alloc(size_t count, size_t size) __attribute__((returns_nonnull));

/* As reallocarray. */
void *clf_resize(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

/* Makes room for one more element after the `count` that an array has. The array starts as NULL,
 * and no other function may resize it. */
void *clf_grow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

/* Returns a formatted string, for the caller to free. */
char *clf_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *clf_vformat(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

#endif
