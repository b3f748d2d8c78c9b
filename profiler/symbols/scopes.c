#include "symbols/scopes.h"

#include "base/memory.h"
#include "symbols/line_table.h"

#include <dwarf.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    NESTING_MAX = 1024
};

/* The state of a walk through one compilation unit. */
struct walk {
    struct clf_scopes *scopes;
    struct clf_line_table lines;
    struct clf_query *queries;
    size_t count, unassigned; /* the second counts the queries that are in no function yet */
    bool is_cxx;
    bool is_thorough; /* looks for functions inside classes and other functions too */
};

static uint32_t add_scope(struct clf_scopes *scopes, struct clf_scope scope)
{
    scopes->items = clf_grow(scopes->items, scopes->count, sizeof scope);
    scopes->items[scopes->count] = scope;
    return scopes->count++;
}

static uint64_t number_of(Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : otherwise;
}

/* Moves the queries that `die` covers from `outer` to a new scope, and returns that; or 0. */
static uint32_t claim(struct walk *walk, Dwarf_Die *die, uint32_t outer)
{
    if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
        return 0;
    uint32_t scope = 0;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        if (start < walk->lines.sections->lowest)
            continue;
        if (!outer && walk->is_cxx)
            clf_die_names_note_code(&walk->scopes->names, die, start);
        for (size_t i = clf_query_find(walk->queries, walk->count, start);
             i < walk->count && walk->queries[i].address < end; i++) {
            if (walk->queries[i].scope != outer)
                continue;
            if (!scope)
                scope =
                    add_scope(walk->scopes,
                              (struct clf_scope){
                                  .die = *die,
                                  .outer = outer,
                                  .call_file = clf_line_table_file(
                                      &walk->lines, number_of(die, DW_AT_call_file, UINT64_MAX)),
                                  .call_line = (uint32_t)number_of(die, DW_AT_call_line, 0)});
            walk->queries[i].scope = scope;
            walk->unassigned -= !outer;
        }
    }
    return scope;
}

static void find_inlined(struct walk *walk, Dwarf_Die *parent, uint32_t scope, int depth)
{
    Dwarf_Die die;
    if (!scope || depth > NESTING_MAX)
        return;
    for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine)
            find_inlined(walk, &die, claim(walk, &die, scope), depth + 1);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                 tag == DW_TAG_catch_block)
            find_inlined(walk, &die, scope, depth + 1);
    }
}

static void find_functions(struct walk *walk, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    if (depth > NESTING_MAX)
        return;
    for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
        /* In C++ the walk goes on after the last query, to record where each function's out-of-line
         * copy is. */
        if (walk->unassigned == 0 && (!walk->is_cxx || walk->is_thorough))
            return;
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram)
            find_inlined(walk, &die, claim(walk, &die, 0), depth + 1);
        if (tag == DW_TAG_namespace || tag == DW_TAG_module || walk->is_thorough)
            find_functions(walk, &die, depth + 1);
    }
}

static void walk_unit(struct walk *walk, struct clf_module *module,
                      const struct clf_line_sections *sections, Dwarf_Die *unit)
{
    clf_line_table_init_unit(&walk->lines, sections, unit);
    clf_line_table_answer(&walk->lines, walk->queries, walk->count);
    uint8_t type = 0;
    Dwarf_Die split = {0}; /* asking for it opens the .dwo file */
    dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    if (type == DW_UT_skeleton && !split.addr) {
        clf_profile_warn(module->profile,
                         "some inline frames in %s are missing: a .dwo file is absent or of "
                         "another build, and .dwp files need elfutils 0.191",
                         module->path);
    } else {
        Dwarf_Die *root = type == DW_UT_skeleton ? &split : unit;
        if (root == &split)
            clf_definitions_add_split(&walk->scopes->definitions, &split, unit);
        walk->is_cxx = clf_die_is_cxx(root);
        find_functions(walk, root, 0);
        walk->is_thorough = true;
        find_functions(walk, root, 0);
    }
    clf_line_table_deinit(&walk->lines);
}

static uint64_t lowest_code(Elf *elf)
{
    uint64_t lowest = UINT64_MAX;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
            header.sh_addr < lowest)
            lowest = header.sh_addr;
    return lowest;
}

static int compare_indices(const void *left, const void *right)
{
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a > b) - (a < b);
}

static void note_source(void *context, const char *path, const uint8_t *md5)
{
    const struct clf_module *module = context;
    struct stat status;
    bool is_dated = module->own && fstat(module->own->fd, &status) == 0;
    clf_sources_add_file(&module->profile->sources, path, module->path, md5,
                         is_dated ? status.st_mtim.tv_sec : 0);
}

void clf_scopes_init(struct clf_scopes *scopes, struct clf_module *module,
                     struct clf_query *queries, size_t count)
{
    *scopes = (struct clf_scopes){.names.table = clf_module_table(module)};
    add_scope(scopes, (struct clf_scope){0});
    struct clf_elf_file *file = count > 0 ? clf_module_dwarf(module) : NULL;
    if (!file)
        return;
    struct clf_line_sections sections =
        clf_line_sections_of(file, lowest_code(file->elf), &module->table.strings);
    sections.on_file = module->profile->notes_sources ? note_source : NULL;
    sections.context = module;
    clf_definitions_init(&scopes->definitions, module, &sections);
    bool *taken = clf_alloc(count, sizeof *taken);
    size_t *indices = clf_alloc(count, sizeof *indices), left = count;
    struct clf_query *batch = clf_alloc(count, sizeof *batch);

    /* Each unit states its own ranges. .debug_aranges would not do: clang writes none. Where units
     * share a function, the first has it, as that is the copy that the linker kept. */
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL;
         left > 0 && dwarf_get_units(file->dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        size_t size = 0;
        Dwarf_Addr base, start, end;
        for (ptrdiff_t range = 0;
             unit.addr && (range = dwarf_ranges(&unit, range, &base, &start, &end)) > 0;) {
            size_t i = start < sections.lowest ? count : clf_query_find(queries, count, start);
            for (; i < count && queries[i].address < end; i++) {
                if (!taken[i])
                    indices[size++] = i;
                taken[i] = true;
            }
        }
        if (size == 0)
            continue;
        qsort(indices, size, sizeof *indices, compare_indices);
        for (size_t i = 0; i < size; i++)
            batch[i] = queries[indices[i]];
        struct walk walk = {.scopes = scopes, .queries = batch, .count = size, .unassigned = size};
        walk_unit(&walk, module, &sections, &unit);
        for (size_t i = 0; i < size; i++)
            queries[indices[i]] = batch[i];
        left -= size;
    }
    free(batch);
    free(indices);
    free(taken);
}

const char *clf_scope_name(struct clf_scopes *scopes, uint32_t scope)
{
    struct clf_scope *item = &scopes->items[scope];
    if (scope && !item->name)
        item->name = clf_die_name(&scopes->names, &item->die);
    return item->name;
}

const char *clf_scope_defined_in(struct clf_scopes *scopes, uint32_t scope)
{
    struct clf_scope *item = &scopes->items[scope];
    if (scope && !item->defined_in)
        item->defined_in = clf_defined_in(&scopes->definitions, &item->die);
    return item->defined_in;
}

void clf_scopes_deinit(struct clf_scopes *scopes)
{
    clf_die_names_deinit(&scopes->names);
    clf_definitions_deinit(&scopes->definitions);
    free(scopes->items);
}
