/* Debian's cmocka and libgcc were built for glibc. This is what they ask of it that musl lacks. A
 * distribution that is based on musl needs none of it. */
#include <link.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

/* NOLINTBEGIN: the names and types are glibc's. */
#ifndef __GLIBC__

int __vsnprintf_chk(char *text, size_t size, int flag, size_t room, const char *format,
                    va_list rest)
{
    (void)flag, (void)room;
    return vsnprintf(text, size, format, rest);
}

#define WITH_REST(call)     \
    va_list rest;           \
    va_start(rest, format); \
    int length = call;      \
    va_end(rest);           \
    (void)flag;             \
    return length

int __snprintf_chk(char *text, size_t size, int flag, size_t room, const char *format, ...)
{
    (void)room;
    WITH_REST(vsnprintf(text, size, format, rest));
}

int __fprintf_chk(FILE *stream, int flag, const char *format, ...)
{
    WITH_REST(vfprintf(stream, format, rest));
}

int __printf_chk(int flag, const char *format, ...)
{
    WITH_REST(vprintf(format, rest));
}

void __longjmp_chk(sigjmp_buf target, int value)
{
    siglongjmp(target, value);
}

/* The start of x86_64's and aarch64's struct dl_find_object. */
struct found_object {
    unsigned long long flags;
    void *start, *end, *link_map, *eh_frame_header;
};

struct search {
    ElfW(Addr) address;
    struct found_object *found;
};

static int look_in(struct dl_phdr_info *object, size_t size, void *opaque)
{
    const struct search *search = opaque;
    int holds_address = 0;
    (void)size;
    *search->found = (struct found_object){0};
    for (const ElfW(Phdr) *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        ElfW(Addr) start = object->dlpi_addr + segment->p_vaddr;
        holds_address |= segment->p_type == PT_LOAD && search->address - start < segment->p_memsz;
        if (segment->p_type == PT_GNU_EH_FRAME)
            search->found->eh_frame_header = (void *)start;
    }
    return holds_address;
}

int _dl_find_object(void *address, struct found_object *found)
{
    return dl_iterate_phdr(look_in, &(struct search){(ElfW(Addr))address, found}) ? 0 : -1;
}

#endif
/* NOLINTEND */
