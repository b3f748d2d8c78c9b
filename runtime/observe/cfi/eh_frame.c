#include "observe/cfi/eh_frame.h"

#include "observe/cfi/program.h"

enum {
    /* DW_EH_PE_ encodings */
    PCREL = 0x10,
    DATAREL_SDATA4 = 0x3b,
    RELATIVE_BITS = 0xf0,

    TABLE_ROW_SIZE = 8,
    AUGMENTATION_MAX = 8,
};

/* Searches the header's table for the last frame description entry (FDE) that starts by `pc`. */
static uintptr_t find_fde(struct clf_cfi_cursor *cursor, uintptr_t header, uintptr_t pc)
{
    uint8_t fields[4]; /* a version, and the encodings of a pointer, a count and the table */
    cursor->at = header;
    for (size_t i = 0; i < sizeof fields; i++)
        fields[i] = (uint8_t)clf__cfi_fixed(cursor, 1);
    if (fields[0] != 1 || fields[3] != DATAREL_SDATA4)
        return 0;
    clf__cfi_encoded(cursor, fields[1]);
    uint64_t low = 0, high = clf__cfi_encoded(cursor, fields[2]);
    uintptr_t table = cursor->at, fde = 0;
    while (low < high && !cursor->has_failed) {
        uint64_t middle = low + (high - low) / 2;
        cursor->at = table + middle * TABLE_ROW_SIZE;
        if (header + clf__cfi_encoded(cursor, DATAREL_SDATA4) <= pc) {
            fde = header + clf__cfi_encoded(cursor, DATAREL_SDATA4);
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return fde;
}

/* Reads the length that starts an entry, and returns where the entry ends. */
static uintptr_t enter(struct clf_cfi_cursor *cursor, uintptr_t entry)
{
    cursor->at = entry;
    uint64_t length = clf__cfi_fixed(cursor, 4);
    cursor->has_failed |= length == 0 || length == UINT32_MAX; /* the end, or 64-bit DWARF */
    return cursor->at + length;
}

/* What a common information entry (CIE) says of its FDEs' layout. */
struct fde_layout {
    unsigned address_encoding;
    bool has_augmentation;
};

/* Each letter after the "z" may have data. */
static bool read_augmentation(struct clf_cfi_cursor *cursor, const char *letters,
                              struct fde_layout *layout)
{
    uint64_t size = clf__cfi_unsigned(cursor);
    uintptr_t end = cursor->at + size;
    for (; *letters; letters++) {
        if (*letters == 'R')
            layout->address_encoding = (unsigned)clf__cfi_fixed(cursor, 1);
        else if (*letters == 'P')
            clf__cfi_encoded(cursor, (unsigned)clf__cfi_fixed(cursor, 1));
        else if (*letters == 'L')
            cursor->at++;
        else if (*letters != 'B' && *letters != 'G') /* aarch64's key B, and its tagged stacks */
            return false; /* such as a signal's frame, in which no fiber may park */
    }
    cursor->at = end;
    return true;
}

static bool read_cie(struct clf_cfi_cursor *cursor, uintptr_t cie, struct clf_cfi_program *program,
                     struct fde_layout *layout)
{
    program->common.end = enter(cursor, cie);
    uint64_t id = clf__cfi_fixed(cursor, 4), version = clf__cfi_fixed(cursor, 1);
    char letters[AUGMENTATION_MAX] = "";
    for (size_t i = 0; (letters[i] = (char)clf__cfi_fixed(cursor, 1)); i++)
        if (i == sizeof letters - 1)
            return false;
    if (id != 0 || (version != 1 && version != 3))
        return false;
    program->code_unit = clf__cfi_unsigned(cursor);
    program->data_unit = clf__cfi_signed(cursor);
    program->pc_column = version == 1 ? clf__cfi_fixed(cursor, 1) : clf__cfi_unsigned(cursor);
    *layout = (struct fde_layout){.has_augmentation = letters[0] == 'z'};
    if (layout->has_augmentation ? !read_augmentation(cursor, letters + 1, layout) : letters[0])
        return false;
    program->common.start = cursor->at;
    return true;
}

bool clf__eh_frame_read(uintptr_t eh_frame_hdr, uintptr_t pc, struct clf_cfi_rules *rules)
{
    struct clf_cfi_cursor cursor = {0};
    struct clf_cfi_program program;
    struct fde_layout layout;
    uintptr_t fde = find_fde(&cursor, eh_frame_hdr, pc);
    if (!fde)
        return false;
    program.own.end = enter(&cursor, fde);
    uintptr_t link = cursor.at;
    if (!read_cie(&cursor, link - clf__cfi_fixed(&cursor, 4), &program, &layout))
        return false;

    unsigned relative_to = layout.address_encoding & RELATIVE_BITS;
    cursor.at = link + 4;
    program.first_pc = relative_to == PCREL ? cursor.at : 0;
    program.first_pc += clf__cfi_encoded(&cursor, layout.address_encoding);
    if ((relative_to && relative_to != PCREL) ||
        pc - program.first_pc >= clf__cfi_encoded(&cursor, layout.address_encoding))
        return false;
    uint64_t augmentation_size = layout.has_augmentation ? clf__cfi_unsigned(&cursor) : 0;
    program.own.start = cursor.at + augmentation_size;
    return clf__cfi_run(&cursor, &program, pc, rules);
}
