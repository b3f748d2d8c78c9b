#include "shapes.h"

#include <stdlib.h>

#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static volatile size_t unknown_size = 200;

static void plain(const struct call *next)
{
    go_on(next);
}

static void large(const struct call *next)
{
    char bytes[5000];
    KEEP(bytes);
    go_on(next);
    KEEP(bytes);
}

static void of_variable_size(const struct call *next)
{
    char bytes[unknown_size];
    KEEP(bytes);
    go_on(next);
}

/* gcc describes this frame by expressions, and clang gives it a base pointer. */
static void realigned(const struct call *next)
{
    _Alignas(128) char aligned[128];
    char bytes[unknown_size];
    KEEP(aligned);
    KEEP(bytes);
    go_on(next);
    KEEP(aligned);
}

/* It uses every preserved register for data, and its call comes after an epilogue. */
static void busy(const struct call *next)
{
    size_t a = unknown_size, b = unknown_size, c = unknown_size, d = unknown_size;
    size_t e = unknown_size, f = unknown_size, g = unknown_size;
    if (__builtin_expect(a == 0, 1))
        go_on(next + 1);
    else
        go_on(next);
    __asm__ volatile("" : : "r"(a), "r"(b), "r"(c), "r"(d), "r"(e), "r"(f), "r"(g));
}

static void release(int *resource)
{
    KEEP(resource);
}

/* Its CFI names a personality routine. */
static void with_cleanup(const struct call *next)
{
    __attribute__((cleanup(release))) int resource = 0;
    KEEP(&resource);
    go_on(next);
}

/* It goes on only once, since a sanitizer's qsort_r compares the same pair again. */
static int compare(const void *a, const void *b, void *argument)
{
    const struct call **next = argument;
    if (*next)
        go_on(*next);
    *next = NULL;
    return *(const char *)a - *(const char *)b;
}

static void through_libc(const struct call *next)
{
    qsort_r((char[]){2, 1}, 2, 1, compare, &next);
}

const struct call shapes[SHAPE_COUNT] = {{plain}, {large},        {of_variable_size}, {realigned},
                                         {busy},  {with_cleanup}, {through_libc}};
