/* Misuse that cannot be returned aborts, naming the call and the coroutine. */
#include "support/child.h"
#include "support/test.h"

#include <clearfiber.h>

static uint64_t flags;

static clf_coro *create(clf_coro_fn *fn)
{
    clf_coro *coro;
    clf_coro_options options = {.name = "par\nser", .flags = flags};
    REQUIRE(clf_coro_create(&coro, fn, &options) == 0);
    return coro;
}

static void *finish(clf_coro *self, void *arg)
{
    (void)self;
    return arg;
}

static clf_coro *finished(void)
{
    clf_coro *coro = create(finish);
    clf_coro_resume(coro, NULL);
    return coro;
}

static void *resume_self(clf_coro *self, void *arg)
{
    return clf_coro_resume(self, arg);
}

static void *destroy_self(clf_coro *self, void *arg)
{
    clf_coro_destroy(self);
    return arg;
}

static void *transfer(clf_coro *self, void *to)
{
    return clf_coro_transfer(self, to ? to : self, NULL);
}

#define MISUSE(name, message, statements)                  \
    static void do_##name(void)                            \
    {                                                      \
        statements;                                        \
    }                                                      \
    TEST(name)                                             \
    {                                                      \
        for (flags = 0; flags <= CLF_CORO_OWN_FP; flags++) \
            child_must_abort(do_##name, message);          \
    }

MISUSE(resume_finished, "clf_coro_resume: coroutine \"par?ser\"", clf_coro_resume(finished(), NULL))
MISUSE(resume_out_of_line, "has finished", (clf_coro_resume)(finished(), NULL))
MISUSE(resume_with_finished, "clf_coro_resume_with", clf_coro_resume_with(finished(), finish, NULL))
MISUSE(resume_running, "is running", clf_coro_resume(create(resume_self), NULL))
MISUSE(suspend_suspended, "is suspended", clf_coro_suspend(create(finish), NULL))
MISUSE(suspend_finished, "has finished", clf_coro_suspend(finished(), NULL))
MISUSE(destroy_running, "clf_coro_destroy", clf_coro_resume(create(destroy_self), NULL))
MISUSE(transfer_to_self, "clf_coro_transfer, to", clf_coro_resume(create(transfer), NULL))
MISUSE(transfer_to_finished, "has finished", clf_coro_resume(create(transfer), finished()))
MISUSE(transfer_from_suspended, "clf_coro_transfer, from", transfer(create(finish), create(finish)))
MISUSE(resume_destroyed, "has been destroyed", clf_coro *coro = create(finish);
       clf_coro_destroy(coro); clf_coro_resume(coro, NULL))
MISUSE(destroy_twice, "has been destroyed", clf_coro *coro = finished(); clf_coro_destroy(coro);
       clf_coro_destroy(coro))

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resume_finished),      cmocka_unit_test(resume_out_of_line),
        cmocka_unit_test(resume_with_finished), cmocka_unit_test(resume_running),
        cmocka_unit_test(suspend_suspended),    cmocka_unit_test(suspend_finished),
        cmocka_unit_test(destroy_running),      cmocka_unit_test(transfer_to_self),
        cmocka_unit_test(transfer_to_finished), cmocka_unit_test(transfer_from_suspended),
        cmocka_unit_test(resume_destroyed),     cmocka_unit_test(destroy_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
