/* Both machines' instructions are recognised on any host. */
#include "support/test.h"

#include "symbols/machine.h"

#define CODE(text) ((struct clf_code){(const uint8_t *)(text), sizeof(text) - 1, 0x1000})
#define ENDS_IN_CALL(machine, text) (machine)->follows_call(CODE(text), sizeof(text) - 1)

TEST(x86_64_calls)
{
    const struct clf_machine *x86 = clf_machine_named("x86_64");
    assert_true(ENDS_IN_CALL(x86, "\xff\xd3"));                     /* call *%rbx */
    assert_true(ENDS_IN_CALL(x86, "\x41\xff\x54\x24\x08"));         /* call *8(%r12) */
    assert_true(ENDS_IN_CALL(x86, "\xff\x15\x10\x00\x00\x00"));     /* call *16(%rip) */
    assert_true(ENDS_IN_CALL(x86, "\xff\x14\xc5\x10\x00\x00\x00")); /* call *16(,%rax,8) */
    assert_false(ENDS_IN_CALL(x86, "\x55\xff\xe3"));                /* push %rbp; jmp *%rbx */
    assert_false(ENDS_IN_CALL(x86, "\xff\xd3\x90"));
    assert_false(ENDS_IN_CALL(x86, ""));
    assert_int_equal(x86->call_target(CODE("\xe8\xf0\xff\xff\xff"), 5), 0xff5);
}

TEST(aarch64_calls_and_exits)
{
    const struct clf_machine *a64 = clf_machine_named("aarch64");
    assert_true(ENDS_IN_CALL(a64, "\x60\x02\x3f\xd6"));  /* blr x19 */
    assert_true(ENDS_IN_CALL(a64, "\x7f\x0a\x3f\xd6"));  /* blraaz x19 */
    assert_false(ENDS_IN_CALL(a64, "\x60\x02\x1f\xd6")); /* br x19 */
    assert_false(ENDS_IN_CALL(a64, ""));
    assert_int_equal(a64->call_target(CODE("\xfe\xff\xff\x97"), 4), 0xff8); /* bl .-8 */
    assert_true(a64->is_return(CODE("\xc0\x03\x5f\xd6"), 0));
    assert_true(a64->exits_thread(CODE("\xa8\x0b\x80\xd2\x01\x00\x00\xd4"), 0));
    assert_false(a64->exits_thread(CODE("\xa8\x0b\x80\xd2"), 0));
}

TEST(pushes)
{
    const struct clf_machine *x86 = clf_machine_named("x86_64");
    assert_true(x86->is_push(CODE("\x53"), 0));      /* push %rbx */
    assert_true(x86->is_push(CODE("\x41\x54"), 0));  /* push %r12 */
    assert_false(x86->is_push(CODE("\x41\x5c"), 0)); /* pop %r12 */
    assert_false(x86->is_push(CODE("\x41"), 0));
    const struct clf_machine *a64 = clf_machine_named("aarch64");
    assert_true(a64->is_push(CODE("\xfd\x7b\xbf\xa9"), 0));  /* stp x29, x30, [sp, #-16]! */
    assert_false(a64->is_push(CODE("\xfd\x7b\x01\xa9"), 0)); /* stp x29, x30, [sp, #16] */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(x86_64_calls),
        cmocka_unit_test(aarch64_calls_and_exits),
        cmocka_unit_test(pushes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
