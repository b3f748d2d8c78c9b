#include "scheduler.h"

#include "formats/layout.h"
#include "peek.h"

#include <string.h>

/* Returns the address of the layout, or 0. */
static uintptr_t follow_note(uintptr_t at, const Elf64_Phdr *segment)
{
    uintptr_t end = at + segment->p_memsz, padding = segment->p_align == 8 ? 7 : 3;
    for (Elf64_Nhdr note; at + sizeof note <= end && clf__peek(at, &note, sizeof note);) {
        uintptr_t description = (at + sizeof note + note.n_namesz + padding) & ~padding, distance;
        char owner[sizeof CLF_LAYOUT_NOTE_OWNER];
        if (note.n_type == CLF_LAYOUT_NOTE_TYPE && note.n_namesz == sizeof owner &&
            clf__peek(at + sizeof note, owner, sizeof owner) &&
            memcmp(owner, CLF_LAYOUT_NOTE_OWNER, sizeof owner) == 0 &&
            clf__peek(description, &distance, sizeof distance))
            return description + distance;
        at = (description + note.n_descsz + padding) & ~padding;
    }
    return 0;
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
    return scheduler;
}
