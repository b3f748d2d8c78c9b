#include "signing.h"

#include "image.h"
#include "machine.h"

#define CFA_NOP 0x00
#define CFA_NEGATE_RA_STATE 0x2d
#define CFA_OFFSET 0x80

/* The operands of each DW_CFA opcode: a digit is so many bytes, n a LEB128 number, b a block. */
static const char *const operands_of[0x40] = {
    [0x00] = "",  [0x02] = "1",  [0x03] = "2",  [0x04] = "4",  [0x05] = "nn", [0x06] = "n",
    [0x07] = "n", [0x08] = "n",  [0x09] = "nn", [0x0a] = "",   [0x0b] = "",   [0x0c] = "nn",
    [0x0d] = "n", [0x0e] = "n",  [0x0f] = "b",  [0x10] = "nb", [0x11] = "nn", [0x12] = "nn",
    [0x13] = "n", [0x14] = "nn", [0x15] = "nn", [0x16] = "nb", [0x2e] = "n",  [0x2f] = "nn",
};

static unsigned char *skip_operands(unsigned char *at, const char *kinds)
{
    for (; *kinds; kinds++) {
        if (*kinds != 'n' && *kinds != 'b') {
            at += *kinds - '0';
            continue;
        }
        uint64_t number = 0;
        unsigned shift = 0;
        do {
            number |= (uint64_t)(*at & 0x7f) << shift;
            shift += 7;
        } while (*at++ & 0x80);
        at += *kinds == 'b' ? number : 0;
    }
    return at;
}

static void hide_in_function(unsigned char *at, const unsigned char *end)
{
    at = skip_operands(at, "44b"); /* the start, the length and the augmentation */
    while (at < end) {
        if (*at == CFA_NEGATE_RA_STATE)
            *at = CFA_NOP;
        unsigned opcode = *at++;
        const char *kinds = opcode < 0x40                   ? operands_of[opcode]
                            : (opcode & 0xc0) == CFA_OFFSET ? "n"
                                                            : "";
        if (!kinds)
            die("unknown CFI opcode %#x", opcode);
        at = skip_operands(at, kinds);
    }
}

void signing_hide(unsigned char *eh_frame, size_t size)
{
    struct {
        uint32_t length, cie;
    } entry;
    for (size_t at = 0; at + sizeof entry <= size; at += sizeof entry.length + entry.length) {
        memcpy(&entry, eh_frame + at, sizeof entry);
        if (entry.length && entry.cie)
            hide_in_function(eh_frame + at + sizeof entry,
                             eh_frame + at + sizeof entry.length + entry.length);
    }
}

uint64_t signing_strip(uint64_t word)
{
    uint64_t address = machine_code_address(word);
    return address != word && image_is_code(address) ? address : word;
}
