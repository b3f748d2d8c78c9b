/* Finds the length of any x86_64 instruction, and what the integer ones do to control flow, the
 * stack and the callee-saved registers. Registers go by their numbers in the encoding. */
#include "unwind/instruction.h"

#include "base/cursor.h"

enum {
    RBX = 3,
    RSP = 4,
    RBP = 5,
    RDI = 7,
    NO_REGISTER = 16,
    CALLEE_SAVED = 1 << RBX | 1 << RBP | 0xf000,
    LONGEST = 15,

    REX_B = 1,
    REX_R = 4,
    REX_W = 8,

    /* An opcode's map is kept above its last byte. */
    MAP_0F = 0x100,
    MAP_0F38 = 0x200,
    MAP_0F3A = 0x300,
};

/* What follows each opcode:
 *   .  nothing           m  a ModRM byte         b, B  an 8-bit immediate; with ModRM
 *   w  16 bits           e  24 bits              z, Z  16 or 32 bits; with ModRM
 *   v  up to 64 bits     a  an address           j, J  a displacement of 8 or 32 bits
 *   t  ModRM, and an immediate if it is `test`   p     (a prefix)        x  (invalid) */
static const char one_byte[] = "mmmmbzxxmmmmbzxx"
                               "mmmmbzxxmmmmbzxx"
                               "mmmmbzpxmmmmbzpx"
                               "mmmmbzpxmmmmbzpx"
                               "pppppppppppppppp"
                               "................"
                               "xxxmppppzZbB...."
                               "jjjjjjjjjjjjjjjj"
                               "BZxBmmmmmmmmmmmm"
                               "..........x....."
                               "aaaa....bz......"
                               "bbbbbbbbvvvvvvvv"
                               "BBw.xxBZe.w..bx."
                               "mmmmxxx.mmmmmmmm"
                               "jjjjbbbbJJxj...."
                               "p.pp..tt......mm";
static const char two_byte[] = "mmmmx.....x.xm.B"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmxxxxmmmmmmmm"
                               "......x.xxxxxxxx"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "BBBBmmm.mmxxmmmm"
                               "JJJJJJJJJJJJJJJJ"
                               "mmmmmmmmmmmmmmmm"
                               "...mBmxx...mBmmm"
                               "mmmmmmmmmmBmmmmm"
                               "mmBmBBBm........"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm";

struct fields {
    unsigned opcode, rex;
    bool is_16_bit, has_short_address;
    unsigned digit; /* ModRM's middle field, where it extends the opcode */
    /* Each may be NO_REGISTER. `rm` is a register operand, and `base` that of one in memory. */
    unsigned reg, rm, base, vex;
    int64_t immediate;
};

/* Reads the rest of a VEX or EVEX prefix, and returns the opcode's map. */
static unsigned read_vex(struct clf_cursor *bytes, unsigned first, struct fields *fields)
{
    unsigned second = clf_cursor_u8(bytes);
    unsigned third = first == 0xc5 ? second : clf_cursor_u8(bytes);
    if (first == 0x62)
        clf_cursor_u8(bytes);
    fields->rex = ~second >> 5 & (first == 0xc5 ? REX_R : REX_R | REX_B);
    fields->vex = ~third >> 3 & 15;
    return first == 0xc5 ? MAP_0F : (second & 7) << 8;
}

/* Returns the opcode's letter. */
static char read_opcode(struct clf_cursor *bytes, struct fields *fields)
{
    unsigned byte, map = 0;
    while (one_byte[byte = clf_cursor_u8(bytes)] == 'p') {
        fields->rex = byte >> 4 == 4 ? byte : 0;
        fields->is_16_bit |= byte == 0x66;
        fields->has_short_address |= byte == 0x67;
    }
    if (byte == 0xc4 || byte == 0xc5 || byte == 0x62) {
        map = read_vex(bytes, byte, fields);
        byte = clf_cursor_u8(bytes);
    } else if (byte == 0x0f) {
        byte = clf_cursor_u8(bytes);
        map = byte == 0x38 ? MAP_0F38 : byte == 0x3a ? MAP_0F3A : MAP_0F;
        byte = map == MAP_0F ? byte : clf_cursor_u8(bytes);
    }
    fields->opcode = map | byte;
    fields->is_16_bit &= !(fields->rex & REX_W);
    if (map <= MAP_0F)
        return (map ? two_byte : one_byte)[byte];
    return map == MAP_0F3A ? 'B' : 'm';
}

static void read_modrm(struct clf_cursor *bytes, struct fields *fields)
{
    unsigned modrm = clf_cursor_u8(bytes), mod = modrm >> 6, low = modrm & 7;
    unsigned high = fields->rex & REX_B ? 8 : 0;
    fields->digit = modrm >> 3 & 7;
    fields->reg = fields->digit | (fields->rex & REX_R ? 8 : 0);
    if (mod == 3) {
        fields->rm = high | low;
        return;
    }
    if (low == RSP)
        low = clf_cursor_u8(bytes) & 7;
    bool has_base = mod != 0 || low != RBP;
    fields->base = has_base ? high | low : NO_REGISTER;
    clf_cursor_bytes(bytes, mod == 1 ? 1 : mod == 2 || !has_base ? 4 : 0);
}

static int64_t read_immediate(struct clf_cursor *bytes, char letter, const struct fields *fields)
{
    if (letter == 't' && fields->digit < 2)
        letter = fields->opcode & 1 ? 'z' : 'b';
    if (letter == 'e')
        return clf_cursor_u8(bytes) + clf_cursor_u16(bytes);
    if (strchr("bBj", letter))
        return (int8_t)clf_cursor_u8(bytes);
    if ((letter == 'v' && fields->rex & REX_W) || (letter == 'a' && !fields->has_short_address))
        return (int64_t)clf_cursor_u64(bytes);
    if (letter == 'w' || (strchr("zZv", letter) && fields->is_16_bit))
        return clf_cursor_u16(bytes);
    return strchr("zZvaJ", letter) ? (int32_t)clf_cursor_u32(bytes) : 0;
}

static enum clf_flow flow_of(const struct fields *fields, char letter)
{
    switch (fields->opcode) {
    case 0xe8:
    case MAP_0F | 0x05:
        return CLF_FLOW_CALL;
    case 0xe9:
    case 0xeb:
        return CLF_FLOW_JUMP;
    case 0xc2:
    case 0xc3:
    case 0xca:
    case 0xcb:
    case 0xcf:
        return CLF_FLOW_RETURN;
    case 0xcc:
    case 0xf4:
    case MAP_0F | 0x0b:
        return CLF_FLOW_TRAP;
    case 0xff:
        return fields->digit / 2 == 1   ? CLF_FLOW_CALL
               : fields->digit / 2 == 2 ? CLF_FLOW_JUMP
                                        : CLF_FLOW_NEXT;
    default:
        return letter == 'j' || letter == 'J' ? CLF_FLOW_BRANCH : CLF_FLOW_NEXT;
    }
}

static unsigned register_in_opcode(const struct fields *fields)
{
    return (fields->opcode & 7) | (fields->rex & REX_B ? 8 : 0);
}

/* The registers that may be written. Beyond the one-byte opcodes that is every operand, even if it
 * is really a vector register. */
static uint32_t written_by(const struct fields *fields)
{
    unsigned opcode = fields->opcode;
    uint32_t reg = 1U << fields->reg, rm = 1U << fields->rm;
    if (opcode == (MAP_0F | 0xa2)) /* cpuid */
        return 1U << RBX;
    if (opcode >> 3 == (MAP_0F | 0x18) >> 3 || opcode >> 3 == 0xd8 >> 3) /* hints, x87 */
        return 0;
    if (opcode >> 3 == 0x58 >> 3 || opcode >> 3 == 0x90 >> 3 || opcode >> 4 == 0xb ||
        opcode >> 3 == (MAP_0F | 0xc8) >> 3) /* pop, xchg, mov, bswap */
        return 1U << register_in_opcode(fields);
    if (opcode >= MAP_0F || opcode >> 1 == 0x86 >> 1)
        return reg | rm | 1U << fields->vex;
    if (opcode >> 1 == 0xc8 >> 1) /* enter, leave */
        return 1U << RBP | 1U << RSP;
    if (opcode >> 3 == 0x38 >> 3 || opcode >> 1 == 0x84 >> 1 ||
        (opcode >> 2 == 0x80 >> 2 && fields->digit == 7) ||
        (opcode >> 1 == 0xf6 >> 1 && fields->digit / 2 != 1) ||
        (opcode == 0xff && fields->digit > 1)) /* cmp, test, mul, div, call, jmp, push */
        return 0;
    if (opcode < 0x40 || opcode >> 2 == 0x88 >> 2)
        return opcode & 2 ? reg : rm;
    return opcode < 0x80 || opcode == 0x8d ? reg : rm;
}

static bool zeroes_its_result(const struct fields *fields)
{
    unsigned opcode = fields->opcode;
    if (fields->is_16_bit)
        return false;
    if ((opcode | 2) == 0x33 || (opcode | 2) == 0x2b) /* xor, sub */
        return fields->reg == fields->rm;
    return fields->immediate == 0 && (opcode >> 3 == 0xb8 >> 3 || opcode == 0xc7 ||
                                      ((opcode | 2) == 0x83 && fields->digit == 4)); /* mov, and */
}

/* The register that a `mov` copies or a `lea` adds to, or NO_REGISTER. */
static unsigned source_of(const struct fields *fields)
{
    if (fields->opcode == 0x89)
        return fields->reg;
    return fields->opcode == 0x8b   ? fields->rm
           : fields->opcode == 0x8d ? fields->base
                                    : NO_REGISTER;
}

static unsigned effects_on_sp(const struct fields *fields, uint32_t written)
{
    unsigned opcode = fields->opcode, source = source_of(fields);
    if (opcode >> 4 == 5 || (opcode | 2) == 0x6a || (opcode | 1) == 0x9d || opcode == 0x8f ||
        (opcode == 0xff && fields->digit == 6)) /* push, pop */
        return CLF_MOVES_SP;
    if (!(written & 1U << RSP) || ((opcode | 2) == 0x83 && fields->digit == 4))
        return 0;
    bool is_move = opcode == 0x87 || opcode == 0x89 || opcode == 0x8b || opcode == 0x8d;
    return is_move && source != RSP && source != RBP ? CLF_LOADS_SP : CLF_MOVES_SP;
}

static unsigned effects_on_fp(const struct fields *fields, uint32_t written)
{
    unsigned opcode = fields->opcode;
    if ((opcode >> 3 == 0x50 >> 3 && register_in_opcode(fields) == RBP) ||
        (opcode == 0x89 && fields->reg == RBP && fields->rm == NO_REGISTER))
        return CLF_SAVES_FP;
    if (!(written & 1U << RBP))
        return 0;
    return CLF_CHANGES_FP | (zeroes_its_result(fields) ? CLF_ZEROES_FP : 0) |
           (source_of(fields) == RSP ? CLF_LINKS_FP : 0);
}

static void describe(const struct fields *fields, struct clf_instruction *instruction)
{
    unsigned opcode = fields->opcode;
    uint32_t written = written_by(fields), source = 1U << source_of(fields);
    bool is_nop = opcode == (MAP_0F | 0x1f) || (opcode == 0x90 && !(fields->rex & REX_B));
    instruction->effects = effects_on_sp(fields, written) | effects_on_fp(fields, written) |
                           (is_nop || opcode == 0xcc ? CLF_IS_PADDING : 0);
    instruction->changes = written & CALLEE_SAVED;
    instruction->copies = source & CALLEE_SAVED;
    if (instruction->flow == CLF_FLOW_CALL)
        instruction->uses = 1U << fields->rm | 1U << fields->base;
    else if (opcode == 0x8b)
        instruction->uses = 1U << fields->base;
    if (written == 1U << RDI)
        instruction->uses |= source;
    instruction->uses &= CALLEE_SAVED;
}

struct clf_instruction clf_decode_x86_64(struct clf_code code, size_t at)
{
    if (at >= code.size)
        return (struct clf_instruction){0};
    size_t left = code.size - at;
    struct clf_cursor bytes = clf_cursor_over(code.bytes + at, left < LONGEST ? left : LONGEST, 0);
    struct fields fields = {
        .reg = NO_REGISTER, .rm = NO_REGISTER, .base = NO_REGISTER, .vex = NO_REGISTER};
    char letter = read_opcode(&bytes, &fields);
    if (strchr("mBZt", letter))
        read_modrm(&bytes, &fields);
    fields.immediate = read_immediate(&bytes, letter, &fields);
    if (bytes.failed || letter == 'x')
        return (struct clf_instruction){0};

    struct clf_instruction instruction = {.size = clf_cursor_offset(&bytes),
                                          .flow = flow_of(&fields, letter)};
    if (letter == 'j' || letter == 'J')
        instruction.target = code.address + at + instruction.size + (uint64_t)fields.immediate;
    describe(&fields, &instruction);
    return instruction;
}

/* It tries every byte, since an object's instructions cannot all be told from its data. */
bool clf_enters_x86_64(struct clf_code code, uint64_t low, uint64_t high)
{
    for (size_t at = 0; at + 5 <= code.size; at++) {
        int32_t displacement;
        memcpy(&displacement, code.bytes + at + 1, sizeof displacement);
        uint64_t here = code.address + at;
        if (here + 5 + (uint64_t)(int64_t)displacement - low > high - low ||
            here - low <= high - low)
            continue;
        if (code.bytes[at] == 0xe8 ||
            (at > 0 && code.bytes[at - 1] == 0x0f && code.bytes[at] >> 4 == 8))
            return true;
    }
    return false;
}
