#include "fuzz.h"

#include "base/memory.h"
#include "symbols/line_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct clf_intern paths = {0};
    struct clf_cursor bytes = clf_cursor_over(data, size, 0);
    const struct clf_line_sections sections = {
        .line = bytes, .line_str = bytes, .str = bytes, .lowest = 1, .paths = &paths};
    struct clf_query queries[] = {{.address = 1}, {.address = 0x1010}, {.address = UINT64_MAX}};
    struct clf_line_table table;
    clf_line_table_init(&table, &sections, 0, "/unit");
    clf_line_table_answer(&table, queries, CLF_COUNT_OF(queries));
    for (size_t i = 0; i <= table.files.count; i++)
        clf_line_table_file(&table, i);
    clf_line_table_deinit(&table);
    clf_intern_deinit(&paths);
    return 0;
}
