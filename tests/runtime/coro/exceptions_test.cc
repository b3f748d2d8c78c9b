// C++17 on coroutines: exceptions, each stack's own exception state, and unwinding on request.
#include <clearfiber.h>

#include <exception>
#include <execinfo.h>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>

#include "support/child.h"
#include "support/test.h"

namespace
{

class Coroutine
{
public:
    explicit Coroutine(std::function<void(clf_coro *)> body) : body_(std::move(body))
    {
        REQUIRE(clf_coro_create(&coro_, start, nullptr) == 0);
    }
    Coroutine(const Coroutine &) = delete;
    Coroutine &operator=(const Coroutine &) = delete;
    ~Coroutine()
    {
        clf_coro_unwind(coro_);
        clf_coro_destroy(coro_);
    }
    void resume()
    {
        clf_coro_resume(coro_, this);
    }
    operator clf_coro *() const
    {
        return coro_;
    }

private:
    static void *start(clf_coro *self, void *owner)
    {
        static_cast<Coroutine *>(owner)->body_(self);
        return nullptr;
    }
    std::function<void(clf_coro *)> body_;
    clf_coro *coro_ = nullptr;
};

struct Guard {
    std::function<void()> on_exit; // NOLINT(misc-non-private-member-variables-in-classes)
    ~Guard()
    {
        on_exit();
    }
};

void rethrow_after_suspending(clf_coro *self, const std::string &mine, std::string *got)
{
    try {
        try {
            throw std::runtime_error(mine);
        } catch (...) {
            clf_coro_suspend(self, nullptr);
            throw;
        }
    } catch (const std::runtime_error &error) {
        *got = error.what();
    }
}

TEST(each_gets_its_own_exception_back_on_another_thread)
{
    std::string got[2];
    Coroutine first([&](clf_coro *self) { rethrow_after_suspending(self, "first", &got[0]); });
    Coroutine second([&](clf_coro *self) { rethrow_after_suspending(self, "second", &got[1]); });
    first.resume();
    second.resume();
    assert_false(static_cast<bool>(std::current_exception()));
    std::thread([&] {
        first.resume();
        second.resume();
    }).join();
    assert_string_equal(got[0].c_str(), "first");
    assert_string_equal(got[1].c_str(), "second");
}

TEST(an_exception_in_flight_stays_on_its_stack)
{
    int seen_inside = -1;
    Coroutine coro([&](clf_coro *self) {
        try {
            Guard guard{[&] {
                clf_coro_suspend(self, nullptr);
                seen_inside = std::uncaught_exceptions();
            }};
            throw 1;
        } catch (const int &) {
        }
    });
    coro.resume();
    assert_int_equal(std::uncaught_exceptions(), 0);
    coro.resume();
    assert_int_equal(seen_inside, 1);
}

TEST(a_function_on_top_may_throw_into_the_coroutine)
{
    int destroyed = 0, caught = 0;
    Coroutine coro([&](clf_coro *self) {
        try {
            Guard guard{[&] { destroyed++; }};
            clf_coro_suspend(self, nullptr);
        } catch (const int &value) {
            caught = value;
        }
    });
    coro.resume();
    clf_coro_resume_with(
        coro, [](clf_coro *, void *) -> void * { throw 7; }, nullptr);
    assert_int_equal(destroyed, 1);
    assert_int_equal(caught, 7);
}

void *throwers_caller;

__attribute__((noinline)) void throw_for_nobody()
{
    throwers_caller = __builtin_return_address(0);
    throw std::runtime_error("nobody catches this");
}

void let_an_exception_escape()
{
    std::set_terminate([] {
        void *frames[32];
        for (int i = backtrace(frames, 32); i-- > 0;)
            if (frames[i] == throwers_caller)
                fputs("the thrower is on the stack", stderr);
        abort();
    });
    try {
        Coroutine([](clf_coro *) { throw_for_nobody(); }).resume();
    } catch (...) { // The resumer's handlers are on another stack, and must not be found.
    }
}

TEST(an_escaping_exception_terminates_with_its_stack_intact)
{
    child_must_abort(let_an_exception_escape, "the thrower is on the stack");
}

TEST(unwinding_runs_destructors_innermost_first)
{
    std::string order;
    int uncaught_in_guard = -1;
    Coroutine coro([&](clf_coro *self) {
        Guard outer{[&] { order += "outer"; }};
        try {
            Guard inner{[&] {
                order += "inner ";
                uncaught_in_guard = std::uncaught_exceptions();
            }};
            clf_coro_suspend(self, nullptr);
            order += "went on ";
        } catch (const std::exception &) {
            order += "wrong handler ";
        } catch (...) {
            order += "catch-all ";
            throw;
        }
    });
    coro.resume();
    clf_coro_unwind(coro);
    assert_true(clf_coro_done(coro));
    assert_string_equal(order.c_str(), "inner catch-all outer");
    assert_int_equal(uncaught_in_guard, 1);
    assert_int_equal(std::uncaught_exceptions(), 0);
}

TEST(unwinding_frees_the_exception_being_handled_and_keeps_the_callers)
{
    auto alive = std::make_shared<int>();
    try {
        throw 1;
    } catch (const int &) {
        Coroutine coro([&](clf_coro *self) {
            try {
                throw std::shared_ptr<int>(alive);
            } catch (const std::shared_ptr<int> &) {
                clf_coro_suspend(self, nullptr);
            }
        });
        coro.resume();
        assert_int_equal(alive.use_count(), 2);
        clf_coro_unwind(coro);
        assert_int_equal(alive.use_count(), 1);
        assert_true(static_cast<bool>(std::current_exception()));
        assert_int_equal(std::uncaught_exceptions(), 0);
    }
}

TEST(unwinding_a_new_coroutine_runs_nothing)
{
    bool ran = false;
    Coroutine coro([&](clf_coro *) { ran = true; });
    clf_coro_unwind(coro);
    assert_true(clf_coro_done(coro));
    assert_false(ran);
}

TEST(unwinding_crosses_a_nested_coroutine_that_suspended_the_outer)
{
    std::string order;
    Coroutine outer([&](clf_coro *outer_self) {
        Guard guard{[&] { order += "outer"; }};
        Coroutine inner([&](clf_coro *) {
            Guard inner_guard{[&] { order += "inner "; }};
            clf_coro_suspend(outer_self, nullptr);
        });
        inner.resume();
        order += "went on ";
    });
    outer.resume();
    clf_coro_unwind(outer);
    assert_true(clf_coro_done(outer));
    assert_string_equal(order.c_str(), "inner outer");
}

TEST(a_destructor_may_suspend_while_unwinding)
{
    bool finished = false;
    Coroutine coro([&](clf_coro *self) {
        Guard last{[&] { finished = true; }};
        Guard pausing{[&] { clf_coro_suspend(self, nullptr); }};
        clf_coro_suspend(self, nullptr);
    });
    coro.resume();
    clf_coro_unwind(coro);
    assert_false(clf_coro_done(coro) || finished);
    assert_int_equal(std::uncaught_exceptions(), 0);
    coro.resume();
    assert_true(clf_coro_done(coro) && finished);
}

void swallow_the_unwinding()
{
    Coroutine([](clf_coro *self) {
        try {
            clf_coro_suspend(self, nullptr);
        } catch (...) {
        }
    }).resume();
}

TEST(swallowing_the_unwinding_aborts)
{
    child_must_abort(swallow_the_unwinding, "did not rethrow");
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(each_gets_its_own_exception_back_on_another_thread),
        cmocka_unit_test(an_exception_in_flight_stays_on_its_stack),
        cmocka_unit_test(a_function_on_top_may_throw_into_the_coroutine),
        cmocka_unit_test(an_escaping_exception_terminates_with_its_stack_intact),
        cmocka_unit_test(unwinding_runs_destructors_innermost_first),
        cmocka_unit_test(unwinding_frees_the_exception_being_handled_and_keeps_the_callers),
        cmocka_unit_test(unwinding_a_new_coroutine_runs_nothing),
        cmocka_unit_test(unwinding_crosses_a_nested_coroutine_that_suspended_the_outer),
        cmocka_unit_test(a_destructor_may_suspend_while_unwinding),
        cmocka_unit_test(swallowing_the_unwinding_aborts),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
