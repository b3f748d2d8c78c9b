/* The layouts are those of pcHeader, moduledata and _func in Go's package runtime. */
#include "symbols/go_table.h"

#include "base/memory.h"
#include "symbols/elf_file.h"

#define MAGIC_1_2 UINT32_C(0xfffffffb)
#define MAGIC_1_16 UINT32_C(0xfffffffa)
#define MAGIC_1_18 UINT32_C(0xfffffff0)
#define MAGIC_1_20 UINT32_C(0xfffffff1)

enum {
    WORD = 8,
    MODULE_NAMES_WORD = 1, /* moduledata begins with pointers to the table and to its names */
    MODULE_TEXT_WORD = 22,
};

struct clf_go_table {
    struct clf_cursor names, values, functions;
    struct clf_cursor index; /* for each function: its code, and its place in `functions` */
    unsigned width;          /* of those two, and of the first field of a function */
    uint64_t count;
    uint64_t text;     /* the address from which the functions' offsets count; 0 before 1.18 */
    unsigned quantum;  /* the unit of a distance in the code */
    unsigned flags_at; /* in a function; 0 before 1.18 */
};

static struct clf_cursor skip(struct clf_cursor cursor, uint64_t size)
{
    clf_cursor_bytes(&cursor, size);
    return cursor;
}

static uint32_t u32_at(struct clf_cursor cursor, uint64_t offset)
{
    cursor = skip(cursor, offset);
    return clf_cursor_u32(&cursor);
}

static uint64_t u64_at(struct clf_cursor cursor, uint64_t offset)
{
    cursor = skip(cursor, offset);
    return clf_cursor_u64(&cursor);
}

/* A pointer in the object's data, and where it lies. */
struct pointer {
    uint64_t address, value;
};

/* Completes a pointer of which one member is 0; if `after` is not 0, the first beyond that address.
 * In a position-independent object a pointer's value may be only in its relocation. */
static bool find_pointer(const struct clf_object *object, uint64_t after, struct pointer *wanted)
{
    struct pointer best = {UINT64_MAX, 0};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC))
            continue;
        bool relocates = header.sh_type == SHT_RELA;
        if (!relocates && (header.sh_type != SHT_PROGBITS || !(header.sh_flags & SHF_WRITE)))
            continue;
        struct clf_cursor bytes = clf_section_bytes(section);
        for (uint64_t at = 0; at < clf_cursor_left(&bytes);
             at += relocates ? sizeof(Elf64_Rela) : WORD) {
            struct pointer found = {header.sh_addr + at, u64_at(bytes, at)};
            if (relocates)
                found = (struct pointer){found.value,
                                         u64_at(bytes, at + offsetof(Elf64_Rela, r_addend))};
            if (found.value && found.address > after && found.address < best.address &&
                (found.address == wanted->address || found.value == wanted->value))
                best = found;
        }
    }
    *wanted = best;
    return best.value != 0;
}

static uint64_t pointer_at(const struct clf_object *object, uint64_t address)
{
    struct pointer pointer = {.address = address};
    return find_pointer(object, 0, &pointer) ? pointer.value : 0;
}

/* Only the module's description says where its code starts: a C linker puts other code first. */
static uint64_t find_text(const struct clf_object *object, uint64_t table, uint64_t names)
{
    enum {
        MOST_CANDIDATES = 8
    };
    struct pointer module = {0};
    for (int i = 0; i < MOST_CANDIDATES; i++) {
        uint64_t after = module.address;
        module = (struct pointer){.value = table};
        if (!find_pointer(object, after, &module))
            break;
        if (pointer_at(object, module.address + (uint64_t)MODULE_NAMES_WORD * WORD) == names)
            return pointer_at(object, module.address + (uint64_t)MODULE_TEXT_WORD * WORD);
    }
    return 0;
}

/* `bytes` run from `address` to the end of its section. */
static bool read_header(const struct clf_object *object, struct clf_cursor bytes, uint64_t address,
                        struct clf_go_table *table)
{
    struct clf_cursor header = bytes;
    uint32_t magic = clf_cursor_u32(&header);
    bool is_relative = magic == MAGIC_1_18 || magic == MAGIC_1_20;
    if ((!is_relative && magic != MAGIC_1_2 && magic != MAGIC_1_16) || clf_cursor_u16(&header) != 0)
        return false;
    *table = (struct clf_go_table){.names = bytes,
                                   .values = bytes,
                                   .functions = bytes,
                                   .width = is_relative ? sizeof(uint32_t) : WORD,
                                   .quantum = clf_cursor_u8(&header)};
    if (clf_cursor_u8(&header) != WORD)
        return false;
    table->count = clf_cursor_u64(&header);
    table->index = header;
    uint64_t names = 0;
    if (magic != MAGIC_1_2) {
        clf_cursor_array(&header, 1 + is_relative, WORD); /* the number of files, and an address */
        table->names = skip(bytes, names = clf_cursor_u64(&header));
        clf_cursor_array(&header, 2, WORD); /* the tables of compilation units and of files */
        table->values = skip(bytes, clf_cursor_u64(&header));
        table->index = table->functions = skip(bytes, clf_cursor_u64(&header));
    }
    if (header.failed || table->names.failed || table->values.failed || table->index.failed ||
        table->count >= clf_cursor_left(&table->index) / 2 / table->width)
        return false;
    if (!is_relative)
        return true;
    table->flags_at = magic == MAGIC_1_18 ? 37 : 41;
    table->text = find_text(object, address, address + names);
    return table->text != 0;
}

static const struct clf_go_table *table_of(struct clf_object *object)
{
    /* A C linker merges the second into the third, which is searched only in a Go program. */
    static const char *const homes[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    GElf_Shdr header;
    if (object->go_table_sought)
        return object->go_table;
    object->go_table_sought = true;
    bool is_marked = clf_object_section(object, ".go.buildinfo", &header) != NULL;
    for (size_t i = 0; i < CLF_COUNT_OF(homes) - !is_marked; i++) {
        struct clf_cursor bytes = clf_section_bytes(clf_object_section(object, homes[i], &header));
        struct clf_go_table table;
        for (uint64_t at = 0; at < clf_cursor_left(&bytes); at += WORD)
            if (read_header(object, skip(bytes, at), header.sh_addr + at, &table))
                return object->go_table = memcpy(clf_alloc(1, sizeof table), &table, sizeof table);
    }
    return NULL;
}

size_t clf_go_function_count(struct clf_object *object)
{
    const struct clf_go_table *table = table_of(object);
    return table ? table->count : 0;
}

static uint64_t index_field(const struct clf_go_table *table, size_t number)
{
    return table->width == WORD ? u64_at(table->index, number * WORD)
                                : u32_at(table->index, number * sizeof(uint32_t));
}

/* One more entry follows the last function's, and gives its end. */
static uint64_t start_of(const struct clf_go_table *table, size_t index)
{
    return table->text + index_field(table, 2 * index);
}

static unsigned flags_by_name(const char *name)
{
    static const struct {
        const char *name;
        enum clf_go_flag flag;
    } known[] = {
        {"runtime.goexit", CLF_GO_TOP_FRAME},     {"runtime.mstart", CLF_GO_TOP_FRAME},
        {"runtime.rt0_go", CLF_GO_TOP_FRAME},     {"runtime.mcall", CLF_GO_WRITES_SP},
        {"runtime.morestack", CLF_GO_WRITES_SP},  {"runtime.systemstack", CLF_GO_WRITES_SP},
        {"runtime.asmcgocall", CLF_GO_WRITES_SP},
    };
    for (size_t i = 0; i < CLF_COUNT_OF(known); i++)
        if (strcmp(name, known[i].name) == 0)
            return known[i].flag;
    return 0;
}

bool clf_go_function_at(struct clf_object *object, size_t index, struct clf_go_function *function)
{
    enum {
        FRAME_SIZES_AFTER_NAME = 12
    };
    if (index >= clf_go_function_count(object))
        return false;
    const struct clf_go_table *table = object->go_table;
    struct clf_cursor entry = skip(table->functions, index_field(table, 2 * index + 1));
    struct clf_cursor name = skip(table->names, u32_at(entry, table->width));
    struct clf_cursor flags = skip(entry, table->flags_at);
    function->range = (struct clf_range){start_of(table, index), start_of(table, index + 1)};
    function->name = clf_cursor_string(&name);
    function->flags = table->flags_at ? clf_cursor_u8(&flags) : flags_by_name(function->name);
    function->frame_sizes = u32_at(entry, table->width + FRAME_SIZES_AFTER_NAME);
    return !name.failed && !flags.failed && function->range.start < function->range.end;
}

bool clf_go_function_around(struct clf_object *object, uint64_t address,
                            struct clf_go_function *function)
{
    size_t after = 0;
    for (size_t high = clf_go_function_count(object); after < high;) {
        size_t middle = after + (high - after) / 2;
        if (start_of(object->go_table, middle) <= address)
            after = middle + 1;
        else
            high = middle;
    }
    return after > 0 && clf_go_function_at(object, after - 1, function) &&
           function->range.start <= address && address < function->range.end;
}

/* The list holds pairs: a change of the size, in zigzag form, and the distance for which the new
 * size holds. The size starts at -1, and no change ends the list. */
int64_t clf_go_frame_size(const struct clf_object *object, const struct clf_go_function *function,
                          uint64_t address)
{
    struct clf_cursor list = skip(object->go_table->values, function->frame_sizes);
    uint32_t size = UINT32_MAX, change;
    uint64_t end = function->range.start;
    while (function->frame_sizes && (change = (uint32_t)clf_cursor_varint(&list))) {
        size += change & 1 ? ~(change >> 1) : change >> 1;
        end += clf_cursor_varint(&list) * object->go_table->quantum;
        if (address < end)
            return (int32_t)size;
    }
    return -1;
}
