/* The unwinder on made-up samples of aarch64 code, on any host. */
#include "stacks.h"

#include "base/memory.h"
#include "unwind/unwinder.h"

#include <stdlib.h>

enum {
    FP = 29,
    LR,
    SP,
    PC,
    REGISTERS
};

/* Indexes into the stack. */
enum {
    SIGNAL_FRAME = 0,
    INNER = 100,
    OUTER = INNER + 4,
    STACK_WORDS = OUTER + 6
};

#define BASE UINT64_C(0x5500000000)
#define ELSEWHERE UINT64_C(0x6600000000)
#define STACK(index) (UINT64_C(0x7f00000000) + UINT64_C(8) * (index))
#define SIGNED(address) ((address) | UINT64_C(0x002d000000000000))

static struct {
    struct clf_search search;
    struct clf_profile profile;
    struct clf_finder *finder;
    struct clf_unwinder *unwinder;
    struct clf_space space;
    char *symbols;
    uint64_t stack[STACK_WORDS];
} world;

static uint64_t at(const char *label)
{
    char *pattern = clf_format(" %s\n", label);
    const char *found = strstr(world.symbols, pattern);
    free(pattern);
    assert_non_null(found);
    return BASE + strtoull(found - strlen("0123456789abcdef t"), NULL, 16);
}

static void map(uint64_t start, const char *path)
{
    clf_space_map(&world.space,
                  &(struct clf_mapping){.start = start,
                                        .end = start + 0x10000,
                                        .is_executable = true,
                                        .path = clf_profile_string(&world.profile, path)});
}

static void begin(void)
{
    require("command -v aarch64-linux-gnu-gcc");
    run("test -f code || aarch64-linux-gnu-gcc -nostdlib -static-pie -o code '%s/aarch64.s'",
        SOURCE_DIRECTORY);
    memset(&world, 0, sizeof world);
    world.symbols = clf_format("%s", shell("aarch64-linux-gnu-nm code").out);
    world.finder = clf_finder_create(&world.search, &world.profile);
    world.unwinder = clf_unwinder_create(world.finder, &world.profile);
    char *path = realpath("code", NULL);
    map(BASE, path);
    free(path);
    world.stack[INNER] = STACK(OUTER);
    world.stack[INNER + 1] = SIGNED(at("in_outer"));
    world.stack[OUTER + 1] = SIGNED(at("in_start"));
}

static void end(void)
{
    clf_unwinder_destroy(world.unwinder);
    clf_finder_destroy(world.finder);
    clf_space_clear(&world.space);
    clf_profile_deinit(&world.profile);
    free(world.symbols);
}

static struct clf_stack unwind(struct clf_user_sample sample)
{
    struct clf_stack stack = {0};
    sample.machine = clf_machine_named("aarch64");
    sample.space = &world.space;
    sample.has_call_graph = true;
    clf_unwind(world.unwinder, &sample, &stack);
    return stack;
}

static struct clf_stack by_copy(uint64_t pc, uint64_t link, size_t sp, size_t fp)
{
    uint64_t registers[REGISTERS] = {[FP] = STACK(fp), [LR] = link, [SP] = STACK(sp), [PC] = pc};
    return unwind((struct clf_user_sample){
        .register_mask = (UINT64_C(1) << REGISTERS) - 1,
        .registers = clf_cursor_over(registers, sizeof registers, 0),
        .stack = clf_cursor_over(world.stack + sp, 8 * (STACK_WORDS - sp), 0),
        .stack_size_asked = 8192,
    });
}

static struct clf_stack by_chain(uint64_t link, const uint64_t *chain, size_t size)
{
    return unwind((struct clf_user_sample){.register_mask = UINT64_C(1) << LR,
                                           .registers = clf_cursor_over(&link, sizeof link, 0),
                                           .chain = clf_cursor_over(chain, size, 0)});
}
#define BY_CHAIN(link, ...) \
    by_chain(link, (uint64_t[]){__VA_ARGS__}, sizeof(uint64_t[]){__VA_ARGS__})

/* `callers` are the labels of all frames but the leaf. */
static void expect(struct clf_stack stack, enum clf_stack_verdict verdict, const char *callers)
{
    char *labels = clf_format("%s", callers), *rest = *labels ? labels : NULL;
    uint32_t depth = 1;
    for (const char *label; (label = strsep(&rest, " ")); depth++) {
        assert_true(depth < stack.depth);
        const struct clf_frame *frame = clf_profile_frame(&world.profile, stack.frames[depth]);
        assert_int_equal(BASE + frame->offset + frame->is_caller, at(label));
    }
    free(labels);
    assert_int_equal(stack.depth, depth);
    assert_int_equal(stack.verdict, verdict);
}

TEST(every_stage_of_a_signing_function)
{
    begin();
    uint64_t link = SIGNED(at("in_outer"));
    expect(by_copy(at("inner"), at("in_outer"), OUTER, OUTER), CLF_STACK_WHOLE,
           "in_outer in_start");
    expect(by_copy(at("signed"), link, OUTER, OUTER), CLF_STACK_WHOLE, "in_outer in_start");
    expect(by_copy(at("saved"), link, INNER, OUTER), CLF_STACK_WHOLE, "in_outer in_start");
    expect(by_copy(at("in_inner"), at("in_inner"), INNER, INNER), CLF_STACK_WHOLE,
           "in_outer in_start");
    expect(by_copy(at("restored"), link, INNER, OUTER), CLF_STACK_WHOLE, "in_outer in_start");
    expect(by_copy(at("leaf"), at("in_inner"), INNER, INNER), CLF_STACK_WHOLE,
           "in_inner in_outer in_start");
    expect(by_copy(at("stub") + 4, at("in_inner"), INNER, INNER), CLF_STACK_WHOLE,
           "in_inner in_outer in_start");
    /* With 39 bits of address, the signature starts lower. */
    expect(by_copy(at("signed"), link | UINT64_C(0x5a8) << 36, OUTER, OUTER), CLF_STACK_WHOLE,
           "in_outer in_start");
    end();
}

TEST(signal_frame_without_cfi)
{
    begin();
    uint64_t *saved = world.stack + SIGNAL_FRAME + 312 / 8;
    saved[FP] = saved[SP] = STACK(INNER);
    saved[LR] = at("in_inner");
    saved[PC] = at("leaf");
    expect(by_copy(at("leaf"), at("sigreturn"), SIGNAL_FRAME, INNER), CLF_STACK_WHOLE,
           "sigreturn leaf in_inner in_outer in_start");
    end();
}

TEST(link_register_completes_a_chain)
{
    begin();
    uint64_t outer = SIGNED(at("in_outer")), start = SIGNED(at("in_start"));
    expect(BY_CHAIN(at("in_inner"), at("leaf"), outer, start), CLF_STACK_WHOLE,
           "in_inner in_outer in_start");
    expect(BY_CHAIN(outer, at("signed"), start), CLF_STACK_WHOLE, "in_outer in_start");
    expect(BY_CHAIN(outer, at("saved"), start), CLF_STACK_WHOLE, "in_outer in_start");
    expect(BY_CHAIN(outer, at("restored"), start), CLF_STACK_WHOLE, "in_outer in_start");
    /* After a call the register is stale, and with no CFI nothing says that it is not. */
    expect(BY_CHAIN(at("in_inner"), at("in_inner"), outer, start), CLF_STACK_WHOLE,
           "in_outer in_start");
    expect(BY_CHAIN(at("in_inner"), at("without_cfi"), outer, start), CLF_STACK_GAPPED,
           "in_outer in_start");
    end();
}

static struct clf_stack with_vector_granule(uint64_t granule, size_t sp)
{
    uint64_t registers[REGISTERS + 1] = {[FP] = STACK(INNER),
                                         [LR] = at("in_scalable"),
                                         [SP] = STACK(sp),
                                         [PC] = at("leaf"),
                                         [REGISTERS] = granule};
    return unwind((struct clf_user_sample){
        .register_mask = ((UINT64_C(1) << REGISTERS) - 1) | (granule ? UINT64_C(1) << 46 : 0),
        .registers = clf_cursor_over(registers, sizeof registers, 0),
        .stack = clf_cursor_over(world.stack + sp, 8 * (STACK_WORDS - sp), 0),
        .stack_size_asked = 8192,
    });
}

TEST(a_frame_is_measured_by_the_vector_length)
{
    begin();
    world.stack[INNER - 1] = at("in_inner");
    for (uint64_t granule = 2; granule <= 32; granule *= 2)
        expect(with_vector_granule(granule, INNER - 2 - granule), CLF_STACK_WHOLE,
               "in_scalable in_inner in_outer in_start");
    /* The length is never guessed. */
    expect(with_vector_granule(0, INNER - 4), CLF_CUT_BAD_ROOT, "in_scalable");
    end();
}

/* Adds a chain that ends in `base`, and then in `junk` unless that is 0. Returns its number. */
static uint32_t add_chain(const char *leaf, const char *base, uint64_t junk)
{
    uint64_t chain[] = {at(leaf), at(base), junk};
    struct clf_stack stack = by_chain(0, chain, sizeof chain - (junk ? 0 : sizeof junk));
    return clf_profile_add_stack(&world.profile, &stack);
}

static void expect_settled(uint32_t number, enum clf_stack_verdict verdict, const char *callers)
{
    clf_unwinder_settle(world.unwinder);
    struct clf_stack stack = world.profile.stacks[number];
    expect(stack, verdict, callers);
    assert_int_equal(stack.root, clf_stack_is_cut(&stack) ? CLF_ROOT_NONE : CLF_ROOT_BASE);
    end();
}

TEST(what_only_ever_stands_at_the_base_is_a_root)
{
    begin();
    expect_settled(add_chain("in_inner", "in_entry_stub", 0), CLF_STACK_WHOLE, "in_entry_stub");
    begin();
    expect_settled(add_chain("in_inner", "fiber_exit", 0), CLF_STACK_WHOLE, "fiber_exit");
    /* One sure walk vouches for the others. */
    begin();
    add_chain("in_inner", "fiber_exit", 0);
    expect_settled(add_chain("without_cfi", "fiber_exit", 0), CLF_STACK_GAPPED, "fiber_exit");
}

TEST(standing_at_the_base_is_not_enough)
{
    /* Another sample goes on beyond it. */
    begin();
    uint32_t first = add_chain("in_inner", "in_entry_stub", 0);
    add_chain("in_inner", "in_entry_stub", 42);
    expect_settled(first, CLF_CUT_BAD_ROOT, "in_entry_stub");
    /* The address came from no frame record, so it may be any function pointer. */
    begin();
    expect_settled(add_chain("without_cfi", "fiber_exit", 0), CLF_CUT_NO_FRAME_POINTERS, "");
    /* Something calls it. */
    begin();
    expect_settled(add_chain("in_inner", "leaf", 0), CLF_CUT_BAD_ROOT, "");
    /* It is an ordinary function. */
    begin();
    expect_settled(add_chain("in_inner", "in_outer", 0), CLF_CUT_BAD_ROOT, "in_outer");
}

TEST(junk_is_never_a_frame)
{
    begin();
    expect(BY_CHAIN(0, at("in_inner"), at("in_outer"), at("in_start"), at("in_outer")),
           CLF_STACK_WHOLE, "in_outer in_start");
    expect(BY_CHAIN(0, at("in_inner"), at("in_outer"), 42, at("in_start")), CLF_CUT_BAD_ROOT,
           "in_outer");
    expect(BY_CHAIN(0, at("in_inner"), at("saved"), at("in_start")), CLF_CUT_BAD_ROOT, "");
    world.stack[OUTER + 1] = at("saved");
    expect(by_copy(at("in_inner"), 0, INNER, INNER), CLF_CUT_BAD_ROOT, "in_outer");
    world.stack[INNER] = STACK(INNER); /* a record that is its own caller */
    world.stack[INNER + 1] = at("in_inner");
    expect(by_copy(at("in_inner"), 0, INNER, INNER), CLF_CUT_BAD_ROOT, "in_inner");
    end();
}

TEST(unreadable_code_is_bridged_or_blamed)
{
    static const struct {
        const char *path;
        enum clf_stack_verdict verdict;
    } cases[] = {{"/nonexistent/library.so", CLF_CUT_NO_OBJECT},
                 {"/tmp/perf-1.map", CLF_CUT_NO_CFI},
                 {CLF_VDSO, CLF_CUT_NO_VDSO}};
    begin();
    for (size_t i = 0; i < CLF_COUNT_OF(cases); i++) {
        map(ELSEWHERE, cases[i].path);
        expect(by_copy(ELSEWHERE, 0, INNER - 2, INNER), CLF_STACK_GAPPED, "in_outer in_start");
        expect(by_copy(ELSEWHERE, 0, INNER, 0), cases[i].verdict, "");
        struct clf_stack stack = BY_CHAIN(0, ELSEWHERE, ELSEWHERE + 8, 42, 43);
        bool is_missing = cases[i].verdict != CLF_CUT_NO_CFI;
        assert_int_equal(stack.verdict,
                         is_missing ? CLF_STACK_UNJUDGED : CLF_CUT_NO_FRAME_POINTERS);
        assert_int_equal(stack.depth, is_missing ? 4 : 2);
    }
    end();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_stage_of_a_signing_function),
        cmocka_unit_test(signal_frame_without_cfi),
        cmocka_unit_test(link_register_completes_a_chain),
        cmocka_unit_test(a_frame_is_measured_by_the_vector_length),
        cmocka_unit_test(what_only_ever_stands_at_the_base_is_a_root),
        cmocka_unit_test(standing_at_the_base_is_not_enough),
        cmocka_unit_test(junk_is_never_a_frame),
        cmocka_unit_test(unreadable_code_is_bridged_or_blamed),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
