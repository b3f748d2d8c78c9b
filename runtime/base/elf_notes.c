#include "base/elf_notes.h"

#include <elf.h>
#include <string.h>

static size_t pad(const struct clf_notes *notes, size_t offset)
{
    size_t mask = notes->alignment == 8 ? 7 : 3, padded = (offset + mask) & ~mask;
    return padded < notes->size ? padded : notes->size;
}

bool clf__notes_next(struct clf_notes *notes, struct clf_note *note)
{
    const unsigned char *bytes = notes->bytes;
    Elf64_Nhdr header;
    if (notes->size - notes->next < sizeof header)
        return false;
    memcpy(&header, bytes + notes->next, sizeof header);
    size_t owner = notes->next + sizeof header;
    if (header.n_namesz > notes->size - owner)
        return false;
    size_t description = pad(notes, owner + header.n_namesz);
    if (header.n_descsz > notes->size - description)
        return false;
    *note = (struct clf_note){
        .type = header.n_type,
        .owner = memchr(bytes + owner, '\0', header.n_namesz) ? (const char *)bytes + owner : "",
        .description = bytes + description,
        .size = header.n_descsz,
    };
    notes->next = pad(notes, description + header.n_descsz);
    return true;
}

bool clf__notes_find(struct clf_notes *notes, const char *owner, uint32_t type,
                     struct clf_note *note)
{
    while (clf__notes_next(notes, note))
        if (note->type == type && strcmp(note->owner, owner) == 0)
            return true;
    return false;
}
