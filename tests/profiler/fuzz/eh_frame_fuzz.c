/* The library's own reader of unwind tables, which may meet an object that is being unloaded. The
 * input is an .eh_frame_hdr and what follows it, and is the only memory that can be read. */
#include "fuzz.h"

#include "base/safe_read.h"
#include "observe/cfi/eh_frame.h"
#include "support/wrap.h"

enum {
    HEADER = 0x10000000,
    TABLE = 12, /* of rows that give a function's start, and then its entry */
    ROW = 8,
    ROWS_TRIED = 8,
};

static struct clf_cursor memory;

WRAP(size_t, clf__read_own_memory, uintptr_t address, void *buffer, size_t size)
{
    struct clf_cursor rest = memory;
    if (!clf_cursor_bytes(&rest, address - HEADER))
        return 0;
    size = size < clf_cursor_left(&rest) ? size : clf_cursor_left(&rest);
    memcpy(buffer, rest.at, size);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct clf_cursor table = memory = clf_cursor_over(data, size, 0);
    clf_cursor_bytes(&table, TABLE);
    for (uintptr_t row = 0; row < ROWS_TRIED; row++) {
        struct clf_cursor fields = clf_cursor_part(&table, ROW);
        uintptr_t pc = HEADER + (uintptr_t)(int32_t)clf_cursor_u32(&fields) + 5 * row;
        struct clf_cfi_rules rules;
        if (!clf__eh_frame_read(HEADER, pc, &rules))
            continue;
        for (size_t i = 0; i < CLF_CFI_RULE_COUNT; i++)
            FUZZ_REQUIRE(rules.of[i].kind <= CLF_CFI_SAVED && rules.of[i].from <= CLF_CFI_OTHER);
    }
    return 0;
}
