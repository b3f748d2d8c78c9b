#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>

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

void *clf_alloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *clf_resize(void *array, size_t count, size_t size)
{
    return checked(reallocarray(array, count ? count : 1, size ? size : 1));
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
