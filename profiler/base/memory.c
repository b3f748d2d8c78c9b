#include "base/memory.h"

#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define LARGE_BLOCK ((size_t)2 << 20)

void clf_out_of_memory(void)
{
    fputs("clearfiber: out of memory\n", stderr);
    exit(2);
}

static void *checked(void *memory)
{
    if (!memory)
        clf_out_of_memory();
    return memory;
}

/* A report touches most of its memory once, so faults on small pages would be a sixth of its time.
 * The advice covers malloc's own header too: if it split the mapping, realloc would have to copy.
 */
void clf_prefer_huge_pages(void *block, size_t size)
{
    if (!block || size < LARGE_BLOCK)
        return;
    size_t before = (uintptr_t)block % (size_t)getpagesize();
    madvise((char *)block - before, before + malloc_usable_size(block), MADV_HUGEPAGE);
}

void *clf_alloc(size_t count, size_t size)
{
    void *block = checked(calloc(count ? count : 1, size ? size : 1));
    clf_prefer_huge_pages(block, count * size);
    return block;
}

void *clf_resize(void *array, size_t count, size_t size)
{
    void *block = checked(reallocarray(array, count ? count : 1, size ? size : 1));
    clf_prefer_huge_pages(block, count * size);
    return block;
}

void *clf_grow(void *array, size_t count, size_t size)
{
    /* The capacity is implied: the least power of two that holds `count`. */
    if (count & (count - 1))
        return array;
    return clf_resize(array, 2 * count, size);
}

char *clf_vformat(const char *format, va_list arguments)
{
    char *text;
    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *clf_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = clf_vformat(format, arguments);
    va_end(arguments);
    return text;
}
