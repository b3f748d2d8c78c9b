#include "fuzz.h"

#include "symbols/text.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct clf_table table = {0};
    uint64_t anchor;
    clf_kallsyms_parse(clf_cursor_over(data, size, 0), "_text", &table, &anchor);
    for (size_t i = 0; i < table.count; i++) {
        struct clf_symbol *symbol = &table.symbols[i];
        if (symbol->start < symbol->end && clf_table_find(&table, symbol->start) != symbol)
            abort();
        clf_table_name(&table, symbol);
    }
    clf_table_deinit(&table);
    return 0;
}
