#include "walk.h"

#include "signing.h"

#include <stdio.h>

/* libunwind exports this for remote unwinders, perf among them, but has no header for it. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t pc, unw_dyn_info_t *table,
                        unw_proc_info_t *info, int need_unwind_info, void *argument);

/* .eh_frame_hdr, in the encodings that linkers use. */
struct eh_frame_hdr {
    unsigned char version, frame_encoding, count_encoding, table_encoding;
    int32_t eh_frame;
    uint32_t count;
};
#define TABLE_ENCODING 0x3b /* DW_EH_PE_datarel | DW_EH_PE_sdata4 */
#define TABLE_ENTRY_SIZE 8

struct view {
    const struct sample *sample;
    uint64_t popped_slot;
    enum fault fault;
};

void sample_take(const machine_registers *registers, struct sample *sample)
{
    sample->registers = *registers;
    sample->size = image_read(MACHINE_SP(registers), sample->stack, sizeof sample->stack);
}

static bool sample_read(const struct sample *sample, uint64_t address, void *buffer, size_t size)
{
    uint64_t offset = address - MACHINE_SP(&sample->registers);
    if (offset > sample->size || sample->size - offset < size)
        return false;
    memcpy(buffer, sample->stack + offset, size);
    return true;
}

void walk_by_frame_pointers(const struct sample *sample, struct walk *walk)
{
    *walk = (struct walk){.pc = MACHINE_PC(&sample->registers), .fault = FAULT_NONE};
    for (uint64_t fp = MACHINE_FP(&sample->registers); fp && walk->count < FRAMES_MAX;) {
        uint64_t record[2];
        if (!sample_read(sample, fp, record, sizeof record) &&
            image_read(fp, record, sizeof record) != sizeof record)
            break;
        walk->callers[walk->count].fp = fp = record[0];
        walk->callers[walk->count++].return_address = machine_code_address(record[1]);
    }
}

static int find_proc_info(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info,
                          int need_unwind_info, void *argument)
{
    struct view *view = argument;
    const struct object *object = image_object(pc);
    struct eh_frame_hdr header;
    if (object && image_read_file(object->eh_frame_hdr, &header, sizeof header) &&
        header.table_encoding == TABLE_ENCODING) {
        unw_dyn_info_t table = {
            .start_ip = object->start,
            .end_ip = object->end,
            .format = UNW_INFO_FORMAT_REMOTE_TABLE,
            .u.rti = {.segbase = object->eh_frame_hdr,
                      .table_data = object->eh_frame_hdr + sizeof header,
                      .table_len = (size_t)header.count * TABLE_ENTRY_SIZE / sizeof(unw_word_t)},
        };
        if (search_unwind_table(space, pc, &table, info, need_unwind_info, view) == 0)
            return 0;
    }
    view->fault = FAULT_NO_CFI;
    return -UNW_EINVAL; /* on -UNW_ENOINFO libunwind would guess */
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                      void *argument)
{
    (void)space;
    struct view *view = argument;
    if (write)
        return -UNW_EINVAL;
    if (sample_read(view->sample, address, value, sizeof *value)) {
        *value = signing_strip(*value);
        return 0;
    }
    if (image_read_file(address, value, sizeof *value))
        return 0;
    if (address && address == view->popped_slot) {
        *value = MACHINE_FP(&view->sample->registers);
        return 0;
    }
    view->fault = FAULT_OUTSIDE_COPY;
    return -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                      void *argument)
{
    (void)space;
    const struct view *view = argument;
    if (write || !machine_register(&view->sample->registers, number, value))
        return -UNW_EBADREG;
    *value = signing_strip(*value);
    return 0;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *argument)
{
    (void)space, (void)info, (void)argument;
}

static int no_dynamic_info(unw_addr_space_t space, unw_word_t *address, void *argument)
{
    (void)space, (void)address, (void)argument;
    return -UNW_ENOINFO;
}

static unw_addr_space_t address_space(void)
{
    static unw_addr_space_t space;
    static unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = no_dynamic_info,
        .access_mem = access_mem,
        .access_reg = access_reg,
    };
    if (!space) {
        space = unw_create_addr_space(&accessors, 0);
        /* A cached rule could answer for an address whose own CFI is wrong. */
        if (!space || unw_set_caching_policy(space, UNW_CACHE_NONE) != 0)
            die("libunwind gives no address space");
    }
    return space;
}

void walk_by_cfi(const struct sample *sample, uint64_t popped_slot, struct walk *walk)
{
    struct view view = {sample, popped_slot, FAULT_NONE};
    unw_cursor_t cursor;
    *walk = (struct walk){.pc = MACHINE_PC(&sample->registers)};
    if (unw_init_remote(&cursor, address_space(), &view) != 0)
        die("libunwind cannot start at %s", image_describe(walk->pc));

    const struct symbol *leaf = image_symbol(walk->pc);
    int status = -UNW_EBADFRAME;
    /* On aarch64 libunwind answers any failure with a guess, which must not count as a step. */
    while (walk->count < FRAMES_MAX && (status = unw_step(&cursor)) > 0 &&
           view.fault != FAULT_NO_CFI) {
        unw_get_reg(&cursor, UNW_REG_IP, &walk->callers[walk->count].return_address);
        unw_get_reg(&cursor, UNW_REG_SP, &walk->callers[walk->count].sp);
        if (walk->count++ == 0 && leaf && leaf->is_switch)
            for (size_t i = 0; i < MACHINE_KEPT; i++)
                unw_get_reg(&cursor, machine_kept[i], &walk->kept[i]);
    }
    /* libunwind also stops, as if cleanly, on reading a return address of zero. */
    unw_save_loc_t place;
    if (status == 0 && walk->count < FRAMES_MAX &&
        unw_get_save_loc(&cursor, UNW_REG_IP, &place) == 0 && place.type != UNW_SLT_NONE)
        walk->count++;
    walk->fault = view.fault == FAULT_NONE && status != 0 ? FAULT_CFI_WRONG : view.fault;
}

void walk_print(const struct walk *walk)
{
    printf("    walked: ");
    for (size_t i = 0; i < walk->count; i++)
        printf(" %s", image_describe(walk->callers[i].return_address));
    putchar('\n');
}
