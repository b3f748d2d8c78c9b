/* Checks the emulator, not the library: code must not outlive the page that held it. Where it does,
 * stores to that page are slow enough to stall a proof. docs/aarch64.md explains. */
#include "support/test.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

#define RET 0xd65f03c0
/* The kernel usually hands back the page that it has just freed, but need not. */
#define ROUNDS 64

static sigjmp_buf after_fault;

static void on_illegal_instruction(int signal)
{
    siglongjmp(after_fault, signal);
}

static bool runs(uint32_t *code)
{
    __builtin___clear_cache((char *)code, (char *)(code + 1));
    if (sigsetjmp(after_fault, 1))
        return false;
    ((void (*)(void))(uintptr_t)code)();
    return true;
}

TEST(a_recycled_page_holds_no_code)
{
    size_t size = (size_t)getpagesize();
    uint32_t *page =
        mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(page, MAP_FAILED);
    struct sigaction action = {.sa_handler = on_illegal_instruction};
    assert_int_equal(sigaction(SIGILL, &action, NULL), 0);

    /* QEMU does notice that the first word of a cache line is zeroed. */
    uint32_t *code = page + 1;
    int survivals = 0;
    for (int round = 0; round < ROUNDS; round++) {
        *code = RET;
        assert_true(runs(code));
        assert_int_equal(madvise(page, size, MADV_DONTNEED), 0);
        page[0] = 0;             /* takes a zeroed page */
        survivals += runs(code); /* zero is no instruction */
    }
    assert_int_equal(survivals, 0);
    assert_int_equal(munmap(page, size), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_recycled_page_holds_no_code)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
