#include "base/stay_loaded.h"

#include <dlfcn.h>
#include <link.h>
#include <stddef.h>

/* Weak, so that a static program, which has no use for it, does not link it. */
#pragma weak dlsym

struct search {
    uintptr_t address;
    unsigned objects_seen;
    const char *name;
};

static int find_object(struct dl_phdr_info *object, size_t size, void *opaque)
{
    (void)size;
    struct search *search = opaque;
    if (search->objects_seen++ == 0 && !*object->dlpi_name) /* the program itself */
        return 0;
    for (unsigned i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            search->address - (object->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            search->name = object->dlpi_name;
    }
    return search->name != NULL;
}

void clf__stay_loaded(uintptr_t code)
{
    struct search search = {.address = code};
    if (!dlsym || !dl_iterate_phdr(find_object, &search))
        return;
    /* To name dlopen would make the linker warn of it in every static program. */
    __typeof__(dlopen) *open_object = (__typeof__(dlopen) *)dlsym(RTLD_DEFAULT, "dlopen");
    if (open_object)
        open_object(search.name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}
