/* aarch64: makes the CPU require landing pads in the program and in libclearfiber.
 *
 * The loader would do so for an object marked as having them, but Debian 12's start files
 * have none, so nothing linked there is marked. They run before and after this applies. */
#include <err.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static int protect_object(struct dl_phdr_info *object, size_t size, void *protection)
{
    (void)size;
    if (object->dlpi_name[0] && !strstr(object->dlpi_name, "/libclearfiber"))
        return 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        uintptr_t slack = start % getauxval(AT_PAGESZ);
        if (mprotect((void *)(start - slack), segment->p_memsz + slack, *(int *)protection) != 0)
            err(1, "cannot enforce BTI");
    }
    return 0;
}

static void relax(void)
{
    dl_iterate_phdr(protect_object, &(int){PROT_READ | PROT_EXEC});
}

__attribute__((constructor)) static void enforce(void)
{
    atexit(relax);
    dl_iterate_phdr(protect_object, &(int){PROT_READ | PROT_EXEC | PROT_BTI});
}
