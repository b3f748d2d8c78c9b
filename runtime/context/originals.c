#include "originals.h"

#include <dlfcn.h>
#include <link.h>
#include <stddef.h>

struct search {
    const void *address;
    struct clf_loaded_object found;
};

static int try_object(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    struct clf_loaded_object object = {.path = info->dlpi_name};
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD)
            continue;
        if (!object.end) /* they are in order of address */
            object.start = info->dlpi_addr + segment->p_vaddr;
        object.end = info->dlpi_addr + segment->p_vaddr + segment->p_memsz;
    }
    if (!clf__object_holds(&object, search->address))
        return 0;
    search->found = object;
    return 1;
}

struct clf_loaded_object clf__object_at(const void *address)
{
    struct search search = {.address = address};
    dl_iterate_phdr(try_object, &search);
    return search.found;
}

static int read_unload_count(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)size;
    *(unsigned long long *)count = info->dlpi_subs;
    return 1;
}

unsigned long long clf__unload_count(void)
{
    unsigned long long count = 0;
    dl_iterate_phdr(read_unload_count, &count);
    return count;
}

void *clf__find_definition(void *scope, const char *name)
{
    void *definition = dlsym(scope, name);
    if (!definition)
        dlerror();
    return definition;
}

void *clf__open_loaded(const struct clf_loaded_object *object)
{
    /* Naming dlopen to the linker would draw a warning on every fully static program. */
    __typeof__(dlopen) *open_object = clf__find_definition(RTLD_DEFAULT, "dlopen");
    return open_object ? open_object(object->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}
