#include "symbols/cfi.h"

#include "base/memory.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

enum {
    SURVEYED_FUNCTIONS = 512,
};

struct register_rule {
    enum {
        UNDEFINED,
        UNCHANGED,
        AT_CFA_OFFSET,
        IN_REGISTER,
        ELSEWHERE,
    } kind;
    int64_t offset;
};

static struct register_rule register_rule(Dwarf_Frame *frame, int number)
{
    Dwarf_Op storage[3];
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, storage, &ops, &count) != 0)
        return (struct register_rule){ELSEWHERE, 0};
    if (count == 0)
        return (struct register_rule){ops ? UNDEFINED : UNCHANGED, 0};
    if (ops[0].atom == DW_OP_call_frame_cfa && count == 1)
        return (struct register_rule){AT_CFA_OFFSET, 0};
    if (ops[0].atom == DW_OP_call_frame_cfa && count == 2 && ops[1].atom == DW_OP_plus_uconst)
        return (struct register_rule){AT_CFA_OFFSET, (int64_t)ops[1].number};
    if (ops[0].atom == DW_OP_regx && count == 1)
        return (struct register_rule){IN_REGISTER, 0};
    return (struct register_rule){ELSEWHERE, 0};
}

void clf_cfi_describe(const struct clf_machine *machine, Dwarf_Frame *frame,
                      struct clf_cfi_row *row)
{
    int return_column = dwarf_frame_info(frame, NULL, &row->end, &row->signal_frame);
    Dwarf_Op *cfa;
    size_t count;
    if (return_column < 0 || dwarf_frame_cfa(frame, &cfa, &count) != 0)
        return;
    bool simple = count == 1 && cfa[0].atom == DW_OP_bregx;
    bool from_sp = simple && cfa[0].number == machine->sp;
    /* A function that realigns its stack reaches the CFA by an expression. */
    bool from_fp =
        simple ? cfa[0].number == machine->fp : count && cfa[0].atom == DW_OP_breg0 + machine->fp;
    int64_t cfa_offset = simple ? (int64_t)cfa[0].number2 : 0;

    struct register_rule pc = register_rule(frame, return_column);
    struct register_rule fp = register_rule(frame, (int)machine->fp);
    row->present = true;
    row->ends_stack = pc.kind == UNDEFINED;
    row->jumped_to = pc.kind == IN_REGISTER;
    row->pc_above_cfa = from_sp && !row->signal_frame && pc.kind == AT_CFA_OFFSET && pc.offset >= 0;
    row->frameless = from_sp && cfa_offset == machine->entry_cfa_offset;
    row->fp_below_sp = from_sp && fp.kind == AT_CFA_OFFSET && cfa_offset + fp.offset < 0;

    bool saves_record =
        fp.kind == AT_CFA_OFFSET && pc.kind == AT_CFA_OFFSET && pc.offset == fp.offset + 8;
    if (row->signal_frame || row->fp_below_sp || fp.kind == UNCHANGED || fp.kind == UNDEFINED)
        row->fp_use = CLF_FP_INHERITED;
    else if (from_fp || (saves_record && !machine->fp_defines_cfa))
        row->fp_use = CLF_FP_FRAME;
    else
        row->fp_use = CLF_FP_SCRATCH;
}

struct clf_cfi_row clf_cfi_row(const struct clf_object *object, uint64_t address)
{
    struct clf_cfi_row row = {0};
    Dwarf_Frame *frame;
    if (object->cfi && dwarf_cfi_addrframe(object->cfi, address, &frame) == 0) {
        clf_cfi_describe(object->machine, frame, &row);
        free(frame);
    }
    return row;
}

static int compare_starts(const void *a, const void *b)
{
    const struct clf_range *left = a;
    const struct clf_range *right = b;
    return (left->start > right->start) - (left->start < right->start);
}

/* libdw tells the extent of a row but not of its function, so the entries are listed here. They
 * are read as 32-bit and pc-relative, as both machines' toolchains write them. */
static void read_functions(struct clf_object *object)
{
    if (object->functions_read)
        return;
    object->functions_read = true;
    GElf_Shdr header;
    Elf_Scn *section = clf_object_section(object, ".eh_frame", &header);
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    if (!data || !data->d_buf)
        return;

    const unsigned char *ident = (const unsigned char *)elf_getident(object->elf, NULL);
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next; dwarf_next_cfi(ident, data, true, at, &next, &entry) == 0;
         at = next) {
        int32_t fields[2];
        if (dwarf_cfi_cie_p(&entry) || entry.fde.end - entry.fde.start < (ptrdiff_t)sizeof fields)
            continue;
        memcpy(fields, entry.fde.start, sizeof fields);
        ptrdiff_t position = entry.fde.start - (const uint8_t *)data->d_buf;
        uint64_t start = header.sh_addr + (uint64_t)(position + fields[0]);
        if (fields[1] <= 0)
            continue;
        object->functions =
            clf_grow(object->functions, object->function_count, sizeof *object->functions);
        object->functions[object->function_count++] =
            (struct clf_range){start, start + (uint64_t)fields[1]};
    }
    if (object->function_count)
        qsort(object->functions, object->function_count, sizeof *object->functions, compare_starts);
}

static int compare_address(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const struct clf_range *range = element;
    return (address >= range->end) - (address < range->start);
}

bool clf_cfi_function(struct clf_object *object, uint64_t address, struct clf_range *function)
{
    read_functions(object);
    if (!object->function_count || !clf_cfi_row(object, address).present)
        return false;
    const struct clf_range *found = bsearch(&address, object->functions, object->function_count,
                                            sizeof *found, compare_address);
    if (found)
        *function = *found;
    return found != NULL;
}

struct clf_range clf_cfi_gap(struct clf_object *object, uint64_t address)
{
    read_functions(object);
    size_t after = 0;
    for (size_t high = object->function_count; after < high;) {
        size_t middle = after + (high - after) / 2;
        if (object->functions[middle].start <= address)
            after = middle + 1;
        else
            high = middle;
    }
    uint64_t start = after > 0 ? object->functions[after - 1].end : 0;
    return (struct clf_range){start < address ? start : address,
                              after < object->function_count ? object->functions[after].start
                                                             : UINT64_MAX};
}

/* Returns -1 if the function makes a frame record, 1 if it uses the stack without one, else 0. */
static int omission_vote(const struct clf_object *object, struct clf_range function)
{
    int vote = 0;
    if (clf_object_in_stubs(object, function.start))
        return 0;
    for (uint64_t address = function.start; address < function.end;) {
        struct clf_cfi_row row = clf_cfi_row(object, address);
        if (!row.present || row.ends_stack || row.end <= address)
            break;
        if (row.fp_use == CLF_FP_FRAME)
            return -1;
        vote |= !row.frameless;
        address = row.end;
    }
    return vote;
}

bool clf_cfi_omits_frame_pointers(struct clf_object *object)
{
    read_functions(object);
    int votes = 0;
    size_t step = object->function_count / SURVEYED_FUNCTIONS + 1;
    for (size_t i = 0; i < object->function_count; i += step)
        votes += omission_vote(object, object->functions[i]);
    return votes > 0;
}
