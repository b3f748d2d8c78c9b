#include "symbols/line_table.h"

#include "base/memory.h"

#include <dwarf.h>
#include <stdlib.h>

static void add_file(struct clf_line_files *files, struct clf_line_file file)
{
    files->items = clf_grow(files->items, files->count, sizeof file);
    files->items[files->count++] = file;
}

static uint64_t read_sized(struct clf_cursor *cursor, size_t size)
{
    uint64_t value = 0;
    const void *bytes = clf_cursor_bytes(cursor, size);
    if (bytes)
        memcpy(&value, bytes, size < sizeof value ? size : sizeof value);
    return value;
}

/* Signed LEB128, in two's complement. */
static uint64_t read_signed(struct clf_cursor *cursor)
{
    const uint8_t *start = cursor->at;
    uint64_t value = clf_cursor_varint(cursor);
    size_t bits = 7 * (size_t)(cursor->at - start);
    return bits > 0 && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

static const char *string_at(struct clf_cursor section, uint64_t offset)
{
    clf_cursor_bytes(&section, offset);
    const char *text = clf_cursor_string(&section);
    return section.failed ? NULL : text;
}

/* Reads one field of a DWARF 5 entry: a number is returned, and a string put in `text`. */
static uint64_t read_field(const struct clf_line_table *lines, struct clf_cursor *header,
                           uint64_t form, size_t offset_size, const char **text)
{
    switch (form) {
    case DW_FORM_string:
        *text = clf_cursor_string(header);
        return 0;
    case DW_FORM_line_strp:
        *text = string_at(lines->sections->line_str, read_sized(header, offset_size));
        return 0;
    case DW_FORM_strp:
        *text = string_at(lines->sections->str, read_sized(header, offset_size));
        return 0;
    case DW_FORM_udata:
        return clf_cursor_varint(header);
    case DW_FORM_data1:
        return clf_cursor_u8(header);
    case DW_FORM_data2:
        return clf_cursor_u16(header);
    case DW_FORM_data4:
        return clf_cursor_u32(header);
    case DW_FORM_data8:
        return clf_cursor_u64(header);
    case DW_FORM_data16:
        return read_sized(header, 16);
    case DW_FORM_block:
        return read_sized(header, clf_cursor_varint(header));
    default:
        header->failed = true;
        return 0;
    }
}

static void read_entries(const struct clf_line_table *lines, struct clf_cursor *header,
                         size_t offset_size, struct clf_line_files *files)
{
    uint8_t field_count = clf_cursor_u8(header);
    const struct clf_cursor layout = *header;
    for (unsigned i = 0; i < 2u * field_count; i++)
        clf_cursor_varint(header);
    for (uint64_t left = clf_cursor_varint(header); left > 0 && field_count > 0 && !header->failed;
         left--) {
        struct clf_line_file file = {0};
        struct clf_cursor fields = layout;
        for (unsigned i = 0; i < field_count; i++) {
            const char *text = NULL;
            const uint8_t *bytes = header->at;
            uint64_t content = clf_cursor_varint(&fields), form = clf_cursor_varint(&fields);
            uint64_t number = read_field(lines, header, form, offset_size, &text);
            if (content == DW_LNCT_path)
                file.name = text;
            else if (content == DW_LNCT_directory_index)
                file.directory = number;
            else if (content == DW_LNCT_MD5 && form == DW_FORM_data16 && number != 0)
                file.md5 = bytes; /* an assembler writes zeros for a file that it has none for */
        }
        add_file(files, file);
    }
}

/* Before DWARF 5 both lists count from 1. */
static void read_old_entries(struct clf_line_table *lines, struct clf_cursor *header)
{
    add_file(&lines->directories, (struct clf_line_file){.name = lines->unit_directory});
    add_file(&lines->files, (struct clf_line_file){0});
    for (const char *name; *(name = clf_cursor_string(header));)
        add_file(&lines->directories, (struct clf_line_file){.name = name});
    for (const char *name; *(name = clf_cursor_string(header));) {
        add_file(&lines->files,
                 (struct clf_line_file){.name = name, .directory = clf_cursor_varint(header)});
        clf_cursor_varint(header); /* time */
        clf_cursor_varint(header); /* size */
    }
}

void clf_line_table_init(struct clf_line_table *lines, const struct clf_line_sections *sections,
                         uint64_t offset, const char *unit_directory)
{
    *lines = (struct clf_line_table){.sections = sections, .unit_directory = unit_directory};
    struct clf_cursor section = sections->line;
    clf_cursor_bytes(&section, offset);
    uint64_t length = clf_cursor_u32(&section);
    size_t offset_size = length == UINT32_MAX ? 8 : 4;
    struct clf_cursor table =
        clf_cursor_part(&section, offset_size == 8 ? clf_cursor_u64(&section) : length);
    uint16_t version = clf_cursor_u16(&table);
    if (version >= 5)
        clf_cursor_u16(&table); /* the sizes of an address and a segment */
    struct clf_cursor header = clf_cursor_part(&table, read_sized(&table, offset_size));
    lines->instruction_size = clf_cursor_u8(&header);
    clf_cursor_bytes(&header, version >= 4 ? 2 : 1); /* operations per instruction; is_stmt */
    lines->line_base = (int8_t)clf_cursor_u8(&header);
    lines->line_range = clf_cursor_u8(&header);
    lines->opcode_base = clf_cursor_u8(&header);
    lines->operand_counts = clf_cursor_bytes(&header, (uint64_t)lines->opcode_base - 1);
    if (version >= 5) {
        read_entries(lines, &header, offset_size, &lines->directories);
        read_entries(lines, &header, offset_size, &lines->files);
    } else {
        read_old_entries(lines, &header);
    }
    lines->program = table;
    if (header.failed || version < 2 || version > 5 || lines->line_range == 0) {
        lines->program.failed = true;
        lines->files.count = 0;
    }
}

void clf_line_table_init_unit(struct clf_line_table *lines,
                              const struct clf_line_sections *sections, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0)
        offset = UINT64_MAX;
    clf_line_table_init(lines, sections, offset,
                        dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute)));
}

struct clf_line_sections clf_line_sections_of(const struct clf_elf_file *file, uint64_t lowest,
                                              struct clf_intern *paths)
{
    return (struct clf_line_sections){.line = clf_elf_file_debug_section(file, "line"),
                                      .line_str = clf_elf_file_debug_section(file, "line_str"),
                                      .str = clf_elf_file_debug_section(file, "str"),
                                      .lowest = lowest,
                                      .paths = paths};
}

void clf_line_table_deinit(struct clf_line_table *lines)
{
    free(lines->directories.items);
    free(lines->files.items);
}

static char *join(const char *directory, const char *name)
{
    return *name == '/' || !directory || !*directory ? clf_format("%s", name)
                                                     : clf_format("%s/%s", directory, name);
}

const char *clf_line_table_file(struct clf_line_table *lines, uint64_t number)
{
    if (number >= lines->files.count)
        return NULL;
    struct clf_line_file *file = &lines->files.items[number];
    if (file->name && !file->path) {
        bool is_listed = file->directory < lines->directories.count;
        char *inner =
            join(is_listed ? lines->directories.items[file->directory].name : NULL, file->name);
        char *path = join(file->directory ? lines->unit_directory : NULL, inner);
        file->path = clf_intern_string(lines->sections->paths, path);
        if (lines->sections->on_file)
            lines->sections->on_file(lines->sections->context, file->path, file->md5);
        free(path);
        free(inner);
    }
    return file->path;
}

struct row {
    uint64_t address, file, line;
    bool ends_sequence;
};

/* Runs the program up to its next row. */
static bool next_row(const struct clf_line_table *lines, struct clf_cursor *program,
                     struct row *row)
{
    if (row->ends_sequence)
        *row = (struct row){.file = 1, .line = 1};
    for (;;) {
        unsigned opcode = clf_cursor_u8(program);
        if (program->failed)
            return false;
        if (opcode >= lines->opcode_base) {
            opcode -= lines->opcode_base;
            row->address += opcode / lines->line_range * lines->instruction_size;
            row->line += (uint64_t)lines->line_base + opcode % lines->line_range;
            return true;
        }
        switch (opcode) {
        case 0: {
            struct clf_cursor extended = clf_cursor_part(program, clf_cursor_varint(program));
            opcode = clf_cursor_u8(&extended);
            if (opcode == DW_LNE_end_sequence)
                return row->ends_sequence = true;
            if (opcode == DW_LNE_set_address)
                row->address = read_sized(&extended, clf_cursor_left(&extended));
            break;
        }
        case DW_LNS_copy:
            return true;
        case DW_LNS_advance_pc:
            row->address += clf_cursor_varint(program) * lines->instruction_size;
            break;
        case DW_LNS_advance_line:
            row->line += read_signed(program);
            break;
        case DW_LNS_set_file:
            row->file = clf_cursor_varint(program);
            break;
        case DW_LNS_const_add_pc:
            row->address +=
                (255u - lines->opcode_base) / lines->line_range * lines->instruction_size;
            break;
        case DW_LNS_fixed_advance_pc:
            row->address += clf_cursor_u16(program);
            break;
        default:
            for (unsigned i = 0; i < lines->operand_counts[opcode - 1]; i++)
                clf_cursor_varint(program);
        }
    }
}

void clf_line_table_answer(struct clf_line_table *lines, struct clf_query *queries, size_t count)
{
    struct clf_cursor program = lines->program;
    size_t next = count;
    /* A row holds from its address up to the next row's. */
    for (struct row row = {.ends_sequence = true}, last = row; next_row(lines, &program, &row);
         last = row) {
        if (last.ends_sequence)
            next = row.address < lines->sections->lowest
                       ? count
                       : clf_query_find(queries, count, row.address);
        for (; next < count && queries[next].address < row.address; next++) {
            if (queries[next].file)
                continue;
            queries[next].file = clf_line_table_file(lines, last.file);
            queries[next].line = (uint32_t)last.line;
        }
    }
}
