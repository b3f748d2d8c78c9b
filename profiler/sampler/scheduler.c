#include "scheduler.h"

#include "base/elf_notes.h"
#include "formats/layout.h"
#include "peek.h"

#include <string.h>

/* Returns the address of the layout, or 0. */
static uintptr_t follow_note(uintptr_t at, const Elf64_Phdr *segment)
{
    struct clf_notes notes = {
        .bytes = (const void *)at, .size = segment->p_memsz, .alignment = segment->p_align};
    struct clf_note note;
    uintptr_t distance;
    if (!clf__is_readable(at, notes.size) ||
        !clf__notes_find(&notes, CLF_LAYOUT_NOTE_OWNER, CLF_LAYOUT_NOTE_TYPE, &note) ||
        note.size < sizeof distance)
        return 0;
    memcpy(&distance, note.description, sizeof distance);
    return (uintptr_t)note.description + distance;
}

struct clf_scheduler clf__find_scheduler(const Elf64_Phdr *segments, size_t count, uintptr_t bias)
{
    struct clf_scheduler scheduler = {0};
    uintptr_t address = 0;
    for (size_t i = 0; i < count && !address; i++)
        if (segments[i].p_type == PT_NOTE)
            address = follow_note(bias + segments[i].p_vaddr, &segments[i]);
    const struct clf_layout *layout = (const void *)address;
    if (layout &&
        clf__is_readable(address,
                         offsetof(struct clf_layout, entries[CLF_LAYOUT_root_addresses + 1])) &&
        layout->version == CLF_LAYOUT_VERSION &&
        clf__peek(layout->entries[CLF_LAYOUT_root_addresses].value, scheduler.roots,
                  sizeof scheduler.roots))
        scheduler.running_label =
            (const char *(*)(void))layout->entries[CLF_LAYOUT_running_label].value;
    if (scheduler.running_label && layout->count > CLF_LAYOUT_label_at_sp &&
        clf__is_readable(address, offsetof(struct clf_layout, entries[CLF_LAYOUT_label_at_sp + 1])))
        scheduler.label_at_sp =
            (const char *(*)(uintptr_t))layout->entries[CLF_LAYOUT_label_at_sp].value;
    return scheduler;
}
