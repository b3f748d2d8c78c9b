/* The small parsers that take plain memory: of instructions, ELF notes and a line of maps. They
 * mostly read mapped files, in which ASan sees no overrun. Here the input is a block of its own. */
#include "fuzz.h"

#include "base/elf_notes.h"
#include "base/maps_line.h"
#include "unwind/abi.h"

#include <stdlib.h>

enum {
    CODE_SIZE_MAX = 64
};

static void decode(unsigned elf_machine, struct clf_code code)
{
    const struct clf_machine *machine = clf_machine_find(elf_machine);
    const struct clf_abi *abi = clf_abi_of(machine);
    struct clf_rule rule;
    for (size_t at = 0; at <= code.size; at++) {
        FUZZ_REQUIRE(abi->decode(code, at).size <= code.size - at);
        abi->sigreturn_rule(code, at, &rule);
        abi->return_rule(code, at, &rule);
        abi->stub_rule(code, at, &rule);
        abi->awaits_frame_pointer(code, at);
        machine->follows_call(code, at);
        machine->call_target(code, at);
        machine->is_return(code, at);
        machine->is_push(code, at);
        machine->exits_thread(code, at);
    }
    FUZZ_REQUIRE(abi->decode(code, code.size + 1).size == 0);
    FUZZ_REQUIRE(abi->decode(code, SIZE_MAX).size == 0);
    abi->enters(code, code.address + 8, code.address + 16);
}

static void walk_notes(struct clf_notes notes)
{
    const uint8_t *end = (const uint8_t *)notes.bytes + notes.size;
    for (struct clf_note note; clf__notes_next(&notes, &note);)
        FUZZ_REQUIRE(strlen(note.owner) < notes.size && note.description + note.size <= end);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t skipped = size > CODE_SIZE_MAX ? size - CODE_SIZE_MAX : 0;
    struct clf_code code = {data + skipped, size - skipped, 0x1000};
    decode(EM_X86_64, code);
    decode(EM_AARCH64, code);
    walk_notes((struct clf_notes){.bytes = data, .size = size, .alignment = 4});
    walk_notes((struct clf_notes){.bytes = data, .size = size, .alignment = 8});

    char *text = fuzz_copy(data, size);
    struct clf_maps_line line;
    if (clf__parse_maps_line(text, &line))
        FUZZ_REQUIRE(line.path_length <= strlen(line.name));
    free(text);
    return 0;
}
