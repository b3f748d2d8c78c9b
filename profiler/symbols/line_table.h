/* A compilation unit's line table, DWARF 2 to 5. libdw would build and sort all its rows, even to
 * give a file name, and mixes in the rows of code that the linker discarded. We run the program
 * once against the sorted queries, and keep no rows. */
#ifndef CLF_SYMBOLS_LINE_TABLE_H
#define CLF_SYMBOLS_LINE_TABLE_H

#include "base/cursor.h"
#include "base/intern.h"
#include "symbols/elf_file.h"
#include "symbols/query.h"

struct clf_line_sections {
    struct clf_cursor line, line_str, str;
    uint64_t lowest; /* code address. Linkers move the code that they discard to 0 or just above */
    struct clf_intern *paths; /* owns the file names that are given out */
    /* If set, it is told of each file as its name is first given out. `md5` may be NULL. */
    void (*on_file)(void *context, const char *path, const uint8_t *md5);
    void *context;
};

struct clf_line_file {
    const char *name, *path; /* the second is made on first use */
    uint64_t directory;
    const uint8_t *md5; /* 16 bytes, or NULL */
};

struct clf_line_files {
    struct clf_line_file *items;
    size_t count;
};

struct clf_line_table {
    const struct clf_line_sections *sections;
    const char *unit_directory;
    struct clf_line_files directories, files;
    struct clf_cursor program;
    const uint8_t *operand_counts;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
};

/* clf_elf_file_dwarf must have run. */
struct clf_line_sections clf_line_sections_of(const struct clf_elf_file *file, uint64_t lowest,
                                              struct clf_intern *paths);

/* A table that cannot be read has no files and no rows. `unit_directory` may be NULL. */
void clf_line_table_init(struct clf_line_table *lines, const struct clf_line_sections *sections,
                         uint64_t offset, const char *unit_directory);
/* The same for the table of the unit whose root is `unit`. */
void clf_line_table_init_unit(struct clf_line_table *lines,
                              const struct clf_line_sections *sections, Dwarf_Die *unit);
void clf_line_table_deinit(struct clf_line_table *lines);

/* The path of a file by its number, or NULL. */
const char *clf_line_table_file(struct clf_line_table *lines, uint64_t number);

/* Gives a file and line to each query that the table covers. */
void clf_line_table_answer(struct clf_line_table *lines, struct clf_query *queries, size_t count);

#endif
