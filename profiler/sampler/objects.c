#include "objects.h"

#include "exclusive.h"
#include "peek.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#define OBJECTS_MAX 1024
#define FINGERPRINT_WORDS 128 /* linkers put the headers and the build-id this early */

static struct clf_loaded_object objects[OBJECTS_MAX];
static size_t object_count;
static uint64_t job_number;
static struct clf_scheduler permanent;

static bool cannot_be_unloaded(const struct dl_phdr_info *object)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        for (const Elf64_Dyn *entry =
                 (const void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
             entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == DT_FLAGS_1 && (entry->d_un.d_val & DF_1_NODELETE))
                return true;
    }
    return (uintptr_t)object->dlpi_phdr == getauxval(AT_PHDR);
}

static int adopt_scheduler(void *argument)
{
    const struct dl_phdr_info *object = argument;
    clf__peek_forget();
    if (!permanent.running_label)
        permanent = clf__find_scheduler(object->dlpi_phdr, object->dlpi_phnum, object->dlpi_addr);
    return permanent.running_label != NULL;
}

static int survey_object(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    return cannot_be_unloaded(object) ? clf__exclusively(adopt_scheduler, object) : 0;
}

void clf__objects_survey(void)
{
    dl_iterate_phdr(survey_object, NULL);
}

const struct clf_scheduler *clf__permanent_scheduler(void)
{
    return &permanent;
}

void clf__objects_expire(void)
{
    job_number++;
}

/* A hash that tells objects apart. After dlclose, another library may get the same addresses, and
 * even the same link map. */
static uint64_t fingerprint(const struct dl_find_object *found)
{
    uint64_t words[FINGERPRINT_WORDS], sum = (uintptr_t)found->dlfo_eh_frame;
    if (clf__peek((uintptr_t)found->dlfo_map_start, words, sizeof words))
        for (size_t i = 0; i < FINGERPRINT_WORDS; i++)
            sum = (sum ^ sum >> 32 ^ words[i]) * 0x9e3779b97f4a7c15;
    for (const char *name = found->dlfo_link_map->l_name; name && *name; name++)
        sum = 31 * sum + (unsigned char)*name;
    return sum;
}

static struct clf_scheduler scheduler_in(const struct dl_find_object *found)
{
    uintptr_t start = (uintptr_t)found->dlfo_map_start;
    Elf64_Ehdr header;
    if (clf__peek(start, &header, sizeof header) && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
        clf__is_readable(start + header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)))
        return clf__find_scheduler((const void *)(start + header.e_phoff), header.e_phnum,
                                   found->dlfo_link_map->l_addr);
    /* If the program has gaps between its segments, _dl_find_object gives only one segment, which
     * need not start with the ELF header. The auxiliary vector has its program headers. */
    return found->dlfo_link_map->l_prev
               ? (struct clf_scheduler){0}
               : clf__find_scheduler((const void *)getauxval(AT_PHDR), getauxval(AT_PHNUM),
                                     found->dlfo_link_map->l_addr);
}

static struct clf_loaded_object *add_object(const struct dl_find_object *found)
{
    struct clf_loaded_object object = {.start = (uintptr_t)found->dlfo_map_start,
                                       .end = (uintptr_t)found->dlfo_map_end,
                                       .eh_frame_hdr = (uintptr_t)found->dlfo_eh_frame,
                                       .scheduler = scheduler_in(found),
                                       .fingerprint = fingerprint(found),
                                       .seen_in = job_number};
    size_t kept = 0;
    for (size_t i = 0; i < object_count; i++)
        if (objects[i].end <= object.start || objects[i].start >= object.end)
            objects[kept++] = objects[i];
    object_count = kept < OBJECTS_MAX ? kept : 0;
    objects[object_count] = object;
    return &objects[object_count++];
}

/* An object that has a frame on the interrupted stack cannot be unloaded while we look at it. */
const struct clf_loaded_object *clf__object_at(uintptr_t address, bool *is_new)
{
    struct clf_loaded_object *known = NULL;
    for (size_t i = 0; i < object_count && !known; i++)
        if (address >= objects[i].start && address < objects[i].end)
            known = &objects[i];
    if (known && known->seen_in == job_number)
        return known;
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0 || !found.dlfo_link_map)
        return NULL;
    if (known && known->start == (uintptr_t)found.dlfo_map_start &&
        known->fingerprint == fingerprint(&found)) {
        known->seen_in = job_number;
        return known;
    }
    *is_new = true;
    return add_object(&found);
}
