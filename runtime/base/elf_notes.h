/* Walks the notes of an ELF segment or section, which may be damaged or cut short. Signal-safe. */
#ifndef CLF_BASE_ELF_NOTES_H
#define CLF_BASE_ELF_NOTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct clf_notes {
    const void *bytes; /* at any address */
    size_t size;
    uint64_t alignment; /* the segment's p_align: notes are padded to 8 if it is 8, and else to 4 */
    size_t next;        /* the offset of the next note; 0 at first */
};

/* It points into the bytes that are being walked. */
struct clf_note {
    uint32_t type;
    const char *owner; /* "" if the note's is missing or unterminated */
    const unsigned char *description;
    size_t size; /* of the description */
};

/* Returns false at the end, or at a note that does not fit. The last note may lack its padding. */
bool clf__notes_next(struct clf_notes *notes, struct clf_note *note);

/* Moves on to the next note that has this owner and type. Returns false if there is none. */
bool clf__notes_find(struct clf_notes *notes, const char *owner, uint32_t type,
                     struct clf_note *note);

#endif
