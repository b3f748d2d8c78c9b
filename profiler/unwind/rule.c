#include "unwind/rule.h"

#include "unwind/abi.h"

#include <dwarf.h>

static const struct clf_recipe unknown = {.source = CLF_SOURCE_UNKNOWN};

static struct clf_recipe with_offset(enum clf_source source, uint64_t base, uint64_t offset)
{
    if (base >= CLF_REGISTERS || (int64_t)offset != (int32_t)offset)
        return unknown;
    return (struct clf_recipe){
        .source = (uint8_t)source, .base = (uint8_t)base, .offset = (int32_t)offset};
}

static struct clf_recipe with_ops(enum clf_source source, const Dwarf_Op *ops, size_t count)
{
    if (count > UINT8_MAX)
        return unknown;
    return (struct clf_recipe){.source = (uint8_t)source, .op_count = (uint8_t)count, .ops = ops};
}

/* Returns false if the register is unchanged. That includes the undefined ones, for libdw calls
 * %rbx undefined wherever the CFI does not mention it. */
static bool compile_register(Dwarf_Frame *frame, unsigned number, struct clf_recipe *recipe)
{
    Dwarf_Op storage[3], *ops;
    size_t count;
    *recipe = unknown;
    if (dwarf_frame_register(frame, (int)number, storage, &ops, &count) != 0)
        return true;
    if (count == 0)
        return false;
    bool is_value = ops[count - 1].atom == DW_OP_stack_value;
    count -= is_value;
    if (ops != storage)
        *recipe = with_ops(is_value ? CLF_FROM_OPS : CLF_SAVED_AT_OPS, ops, count);
    else if (ops[0].atom == DW_OP_regx)
        *recipe = with_offset(CLF_FROM_REGISTER, ops[0].number, 0);
    else if (ops[0].atom == DW_OP_call_frame_cfa)
        *recipe = with_offset(is_value ? CLF_FROM_CFA : CLF_SAVED_AT_CFA, 0,
                              count > 1 ? ops[1].number : 0);
    return true;
}

bool clf_rule_compile(const struct clf_abi *abi, Dwarf_Frame *frame, struct clf_rule *rule)
{
    Dwarf_Op *ops;
    size_t count;
    int return_column = dwarf_frame_info(frame, NULL, NULL, NULL);
    if (return_column < 0 || dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0)
        return false;
    rule->cfa = count == 1 && ops[0].atom == DW_OP_bregx
                    ? with_offset(CLF_FROM_REGISTER, ops[0].number, ops[0].number2)
                    : with_ops(CLF_FROM_OPS, ops, count);
    if (!compile_register(frame, (unsigned)return_column, &rule->pc))
        rule->pc = with_offset(CLF_FROM_REGISTER, (unsigned)return_column, 0);

    rule->count = 0;
    rule->only_pops = true;
    for (unsigned number = 0; number < abi->pc; number++) {
        struct clf_recipe recipe;
        if (number == (unsigned)return_column || !compile_register(frame, number, &recipe) ||
            (number == abi->sp && recipe.source == CLF_FROM_CFA && recipe.offset == 0))
            continue;
        recipe.target = (uint8_t)number;
        rule->saved[rule->count++] = recipe;
        rule->only_pops &= recipe.source == CLF_SAVED_AT_CFA && number != abi->sp;
    }
    return true;
}

void clf_rule_at_entry(const struct clf_abi *abi, int32_t pushed, struct clf_rule *rule)
{
    rule->cfa = with_offset(CLF_FROM_REGISTER, abi->sp, (uint64_t)pushed + (abi->link ? 0 : 8));
    rule->pc = abi->link ? with_offset(CLF_FROM_REGISTER, abi->link, 0)
                         : with_offset(CLF_SAVED_AT_CFA, 0, (uint64_t)-8);
    rule->count = 0;
    rule->only_pops = true;
}

void clf_rule_add_saved(struct clf_rule *rule, unsigned target, int32_t offset)
{
    rule->saved[rule->count++] = (struct clf_recipe){
        .target = (uint8_t)target, .source = CLF_SAVED_AT_CFA, .offset = offset};
}
