/* Finds the object at an address, and caches rules, which take some twenty system calls to read.
 *
 * The cache has no lock. An entry holds its rules and a hash of those with their key, so a reader
 * takes an entry that is half written for another key's. */
#include "observe/cfi/rules.h"

#include "base/safe_read.h"
#include "observe/cfi/eh_frame.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>

enum {
    SETS = 1024,
    WAYS = 4,
    HEADER_WORDS = 128, /* enough to reach an object's build id */
};

static struct entry {
    _Atomic uint64_t rules[CLF_CFI_RULE_COUNT], check;
} cache[SETS][WAYS];
static _Atomic unsigned evictions;

_Static_assert(sizeof(struct clf_cfi_rule) == sizeof(uint64_t), "a rule is cached as one word");

static uint64_t hash_of(uint64_t hash, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        hash = (hash ^ words[i]) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return hash;
}

static bool holds(const struct clf_cfi_object *object, uintptr_t address)
{
    return address >= object->start && address < object->end;
}

#ifdef DLFO_EH_SEGMENT_TYPE

static bool locate(uintptr_t pc, struct clf_cfi_object *object)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)pc, &found) != 0)
        return false;
    *object =
        (struct clf_cfi_object){(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end,
                                (uintptr_t)found.dlfo_eh_frame, 0};
    return true;
}

#else /* Before glibc 2.35 this takes the loader's lock, as libgcc's unwinder does there. */

struct search {
    uintptr_t pc;
    struct clf_cfi_object *object;
};

static int try_object(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    const struct search *search = argument;
    struct clf_cfi_object *object = search->object;
    *object = (struct clf_cfi_object){0};
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];
        uintptr_t address = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME)
            object->eh_frame_hdr = address;
        if (segment->p_type == PT_LOAD) {
            object->start = object->start ? object->start : address;
            object->end = address + segment->p_memsz;
        }
    }
    return holds(object, search->pc);
}

static bool locate(uintptr_t pc, struct clf_cfi_object *object)
{
    return dl_iterate_phdr(try_object, &(struct search){pc, object});
}

#endif

/* After dlclose, another library may get the same addresses, and must not get the cached rules. */
static __attribute__((noinline)) uint64_t fingerprint_of(const struct clf_cfi_object *object)
{
    if (holds(object, getauxval(AT_ENTRY)) || holds(object, (uintptr_t)clf__cfi_rules_at))
        return object->eh_frame_hdr; /* neither is ever unloaded */
    uint64_t header[HEADER_WORDS];
    size_t size = clf__read_own_memory(object->start, header, sizeof header);
    return hash_of(object->eh_frame_hdr, header, size / sizeof *header);
}

static const struct clf_cfi_object *object_at(struct clf_cfi_objects *objects, uintptr_t pc)
{
    const unsigned room = sizeof objects->recent / sizeof *objects->recent;
    for (unsigned i = 0; i < objects->count && i < room; i++)
        if (holds(&objects->recent[i], pc))
            return &objects->recent[i];
    struct clf_cfi_object found;
    if (!locate(pc, &found))
        return NULL;
    found.fingerprint = fingerprint_of(&found);
    return memcpy(&objects->recent[objects->count++ % room], &found, sizeof found);
}

static bool recall(uint64_t key, struct clf_cfi_rules *rules)
{
    for (struct entry *entry = cache[key % SETS], *end = entry + WAYS; entry < end; entry++) {
        uint64_t words[CLF_CFI_RULE_COUNT];
        for (size_t i = 0; i < CLF_CFI_RULE_COUNT; i++)
            words[i] = atomic_load_explicit(&entry->rules[i], memory_order_relaxed);
        if (atomic_load_explicit(&entry->check, memory_order_relaxed) ==
            hash_of(key, words, CLF_CFI_RULE_COUNT)) {
            memcpy(rules, words, sizeof words);
            return true;
        }
    }
    return false;
}

static void remember(uint64_t key, const struct clf_cfi_rules *rules)
{
    struct entry *set = cache[key % SETS];
    unsigned way = 0;
    while (way < WAYS && set[way].check != 0)
        way++;
    struct entry *entry = &set[way < WAYS ? way : evictions++ % WAYS];
    uint64_t words[CLF_CFI_RULE_COUNT];
    memcpy(words, rules, sizeof words);
    for (size_t i = 0; i < CLF_CFI_RULE_COUNT; i++)
        entry->rules[i] = words[i];
    entry->check = hash_of(key, words, CLF_CFI_RULE_COUNT);
}

bool clf__cfi_rules_at(struct clf_cfi_objects *objects, uintptr_t pc, struct clf_cfi_rules *rules)
{
    const struct clf_cfi_object *object = object_at(objects, pc);
    if (!object)
        return false;
    uint64_t key = hash_of(0, (uint64_t[]){object->fingerprint, pc}, 2);
    if (!recall(key, rules)) {
        if (!object->eh_frame_hdr || !clf__eh_frame_read(object->eh_frame_hdr, pc, rules))
            *rules = (struct clf_cfi_rules){0};
        remember(key, rules);
    }
    return true;
}
