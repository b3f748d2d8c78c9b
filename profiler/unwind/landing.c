/* Recognises the last steps of a throw. To enter a landing pad, libgcc's _Unwind_RaiseException,
 * _Unwind_Resume and their kin overwrite their own saved registers and return address with the
 * pad's, and then restore them. Meanwhile their CFI leads to callers that are not theirs.
 *
 * libgcc is usually stripped, so this goes by the code. Those functions alone save the register in
 * which a pad gets its exception. They call one function to overwrite the registers, and next an
 * empty one, on which debuggers set a breakpoint. */
#include "unwind/site.h"

#include "unwind/abi.h"

enum {
    EXCEPTION_REGISTER = 0, /* DWARF's number of %rax, and of x0 */
    EMPTY_FUNCTION_MAX = 3, /* instructions: a branch target's mark, a probe's nop, the return */
};

static bool saves_exception_register(Dwarf_Frame *row)
{
    Dwarf_Op storage[3], *ops;
    size_t count;
    return dwarf_frame_register(row, EXCEPTION_REGISTER, storage, &ops, &count) == 0 && count > 0;
}

static bool is_empty_function(const struct clf_abi *abi, struct clf_code segment, uint64_t address)
{
    size_t at = address - segment.address;
    for (int i = 0; i < EMPTY_FUNCTION_MAX; i++) {
        struct clf_instruction instruction = abi->decode(segment, at);
        if (instruction.size == 0 || instruction.flow != CLF_FLOW_NEXT)
            return instruction.flow == CLF_FLOW_RETURN;
        at += instruction.size;
    }
    return false;
}

static bool leaves_function(const struct clf_instruction *instruction)
{
    return instruction->flow == CLF_FLOW_RETURN ||
           (instruction->flow == CLF_FLOW_JUMP && !instruction->target);
}

bool clf_is_landing(const struct clf_site *site, Dwarf_Frame *row)
{
    const struct clf_abi *abi = clf_abi_of(site->origin->object->machine);
    struct clf_code code;
    if (site->cfi.signal_frame || !saves_exception_register(row) ||
        !clf_site_function(site, site->address, &code))
        return false;
    size_t next = site->address - code.address + site->frame->is_caller, last_return = 0, from = 0;
    struct clf_instruction instruction;
    for (size_t at = 0; (instruction = abi->decode(code, at)).size > 0; at += instruction.size) {
        if (from && at >= next)
            return next >= from;
        if (instruction.flow == CLF_FLOW_CALL) {
            from = is_empty_function(abi, site->segment, instruction.target) ? last_return : 0;
            last_return = at + instruction.size;
        } else if (leaves_function(&instruction)) {
            from = 0;
        }
    }
    return false;
}
