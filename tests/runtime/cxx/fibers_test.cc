// Whatever runs a callable: fibers, futures, groups, runtimes and coroutines.
#include "cxx_test.hpp"

#include <unistd.h>

#include <thread>

static void sleep_forever()
{
    clf::this_fiber::sleep_until(clf::forever);
}

[[noreturn]] static void throw_one()
{
    throw failure{1};
}

[[noreturn]] static void throw_unheard()
{
    throw std::runtime_error("unheard");
}

[[noreturn]] static void throw_when_cancelled()
{
    REQUIRE_THROWS(clf::cancelled, sleep_forever());
    throw_unheard();
}

struct throws_when_copied {
    throws_when_copied() = default;
    throws_when_copied(const throws_when_copied &)
    {
        throw failure{2};
    }
    template <class... Args> void operator()(Args &...) const
    {
    }
};

FIBER_TEST(a_fiber_takes_move_only_captures_and_arguments)
{
    int sum = 0;
    clf::fiber first(
        [owned = token(1)](token given, int &total) { total = owned.number + given.number; },
        token(2), std::ref(sum));
    clf::fiber second = std::move(first);
    REQUIRE(second.joinable() && second.get_id() > 0 &&
            second.get_id() != clf::this_fiber::get_id());
    second.join();
    REQUIRE(sum == 3 && token::alive == 0 && !second.joinable());
    REQUIRE_ERROR(invalid_argument, second.join());
    REQUIRE_ERROR(invalid_argument, second.detach());

    clf::wait_group work(1);
    clf::fiber(&clf::wait_group::done, &work).join();
    REQUIRE(work.try_wait());
}

FIBER_TEST(only_a_large_closure_or_result_allocates)
{
    clf::group group;
    std::array<char, 112> most{};
    std::array<char, 48> less{{1}};
    const std::size_t before = allocations();
    clf::fiber([most] { REQUIRE(most[111] == 0); }).join();
    group.spawn([most] { REQUIRE(most[111] == 0); });
    group.join();
    REQUIRE(clf::async([less] { return less; }).get() == less);
    clf::coroutine([most](auto &) { REQUIRE(most[111] == 0); }).resume();
    REQUIRE(allocations() == before);

    struct alignas(256) large {
        token owned;
    };
    REQUIRE(clf::async([value = large{token(3)}]() mutable {
                REQUIRE(reinterpret_cast<std::uintptr_t>(&value) % alignof(large) == 0);
                return std::move(value);
            })
                .get()
                .owned.number == 3);
    const std::size_t between = allocations();
    clf::fiber([most, less] { REQUIRE(most[0] < less[0]); }).join();
    REQUIRE(allocations() == between + 1);
}

FIBER_TEST(a_failed_spawn_throws_and_frees_the_closure)
{
    const throws_when_copied copied;
    REQUIRE_FAILURE(2, clf::fiber(copied));
    REQUIRE_FAILURE(2, clf::coroutine(copied));
    REQUIRE_ERROR(invalid_argument,
                  clf::fiber(clf::spawn_options().worker(9), [owned = token(1)] {}));
    REQUIRE(token::alive == 0);
}

FIBER_TEST(an_exception_crosses_a_join)
{
    clf::fiber fiber(throw_one);
    REQUIRE_FAILURE(1, fiber.join());
    REQUIRE(!fiber.joinable());
}

FIBER_TEST(a_fiber_is_cancelled_and_joined_with_its_owner)
{
    clf::fiber fiber([] {
        token local(1);
        try {
            sleep_forever();
        } catch (const std::exception &) {
            REQUIRE(false);
        }
    });
    REQUIRE(!fiber.try_join(1ms) && fiber.joinable());
    fiber = clf::fiber(sleep_forever);
    REQUIRE(token::alive == 0);
    fiber.cancel();
    fiber.join(); // its cancellation is not the joiner's

    fiber = clf::fiber([owned = token(1)] { sleep_forever(); });
    cancel_self();
    REQUIRE_THROWS(clf::cancelled, fiber.join());
    REQUIRE(fiber.joinable());
    fiber = {};
    REQUIRE(token::alive == 0);
}

FIBER_TEST(a_fiber_may_outlive_or_destroy_its_owner)
{
    static clf::wait_group go, ended;
    static std::unique_ptr<clf::fiber> owner;
    go.add();
    ended.add(3);
    owner = std::make_unique<clf::fiber>([] {
        go.wait();
        owner.reset();
        REQUIRE(!clf::this_fiber::is_cancelled());
        ended.done();
    });
    clf::fiber([owned = token(1)] { go.wait(), ended.done(); }).detach();
    clf::spawn_detached([owned = token(2)] { ended.done(), cancel_self(), sleep_forever(); });
    go.done();
    ended.wait();
}

static void must_die(void (*body)(), const char *last_words)
{
    static void (*in_fiber)();
    in_fiber = body;
    child_must_abort([] { clf::run(clf::runtime_options().workers(1), in_fiber); }, last_words);
}

THREAD_TEST(an_exception_that_nobody_will_see_terminates)
{
    must_die([] { clf::spawn_detached(throw_unheard); }, "unheard");
    must_die([] { clf::fiber(throw_unheard).detach(); }, "unheard");
    must_die(
        [] {
            clf::fiber fiber(throw_unheard);
            clf::this_fiber::yield();
            fiber.detach();
        },
        "unheard");
    must_die([] { clf::fiber fiber(throw_unheard); }, "unheard");
    must_die([] { clf::group().spawn(throw_unheard); }, "unheard");
}

FIBER_TEST(an_exception_on_its_way_up_wins)
{
    auto fail_twice = [] {
        clf::fiber fiber(throw_when_cancelled);
        clf::group group;
        group.spawn(throw_when_cancelled);
        throw_one();
    };
    REQUIRE_FAILURE(1, fail_twice());
}

FIBER_TEST(async_gives_a_value_a_reference_or_an_exception)
{
    clf::future<token> moved = clf::async([](token given) { return given; }, token(4));
    moved.wait();
    REQUIRE(moved.wait_for(0s) == std::future_status::ready && moved.get().number == 4);
    REQUIRE(!moved.valid() && token::alive == 0);
    REQUIRE_FUTURE_ERROR(no_state, moved.get());

    int place = 0;
    REQUIRE(&clf::async([&]() -> int & { return place; }).get() == &place);
    REQUIRE_FAILURE(1, clf::async(throw_one).get());
    REQUIRE(clf::async(clf::spawn_options().label("named"), clf::this_fiber::label).get() ==
            "named");
    static_cast<void>(clf::async(throw_one)); // dropped, as by std::future
}

FIBER_TEST(a_future_owns_its_fiber)
{
    clf::future<void> endless = clf::async(sleep_forever);
    REQUIRE(endless.wait_for(1ms) == std::future_status::timeout);
    endless.cancel();
    REQUIRE_FUTURE_ERROR(broken_promise, endless.get());

    endless = clf::async([owned = token(1)] { sleep_forever(); });
    cancel_self();
    REQUIRE_THROWS(clf::cancelled, endless.get());
    REQUIRE(endless.valid());
    endless = {};
    REQUIRE(token::alive == 0);
}

FIBER_TEST(a_fiber_may_destroy_its_own_future)
{
    clf::wait_group go(1), ended(2);
    clf::shared_future<token> in_flight = clf::async([&] {
        go.wait();
        in_flight = {};
        REQUIRE(!clf::this_fiber::is_cancelled());
        ended.done();
        return token(1);
    });
    auto session = std::make_shared<clf::future<token>>();
    *session = clf::async([&, session] { return go.wait(), ended.done(), token(2); });
    session.reset(); // the closure is its last owner
    go.done();
    ended.wait();
}

FIBER_TEST(a_promise_is_kept_once_or_broken)
{
    clf::promise<token> promise;
    clf::future<token> future = promise.get_future();
    REQUIRE_FUTURE_ERROR(future_already_retrieved, promise.get_future());
    REQUIRE(future.wait_for(1ms) == std::future_status::timeout);
    std::thread setter([&] { promise.set_value(5); });
    REQUIRE(future.get().number == 5);
    setter.join();
    REQUIRE_FUTURE_ERROR(promise_already_satisfied, promise.set_value(token(6)));

    promise = {};
    promise.set_exception(std::make_exception_ptr(failure{3}));
    REQUIRE_FAILURE(3, promise.get_future().get());
    promise = {};
    promise.set_exception(std::make_exception_ptr(clf::cancelled()));
    REQUIRE_FUTURE_ERROR(broken_promise, promise.get_future().get());
    future = clf::promise<token>().get_future();
    REQUIRE_FUTURE_ERROR(broken_promise, future.get());

    clf::promise<throws_when_copied> fragile;
    REQUIRE_FAILURE(2, fragile.set_value(throws_when_copied()));
    fragile.set_value();
    fragile.get_future().wait();
}

FIBER_TEST(a_promise_and_its_future_end_in_either_order)
{
    for (int round = 0; round < 200; round++) {
        clf::promise<token> promise;
        clf::future<token> future = promise.get_future();
        clf::spawn_detached(clf::spawn_options().worker(clf_worker_count(nullptr) - 1),
                            [kept = std::move(promise)]() mutable { kept.set_value(1); });
        if (round % 2)
            future.wait();
    }
}

FIBER_TEST(a_shared_future_serves_many)
{
    clf::promise<std::vector<int>> promise;
    const clf::shared_future<std::vector<int>> list = promise.get_future();
    const clf::shared_future<void> failed = clf::async(throw_one).share();
    clf::group readers;
    for (int i = 0; i < 3; i++)
        readers.spawn([list, failed] {
            REQUIRE(list.get().at(1) == 8);
            REQUIRE_FAILURE(1, failed.get());
        });
    promise.set_value({7, 8});
    readers.join();
    int place = 0;
    REQUIRE(&clf::async([&]() -> int & { return place; }).share().get() == &place);
    REQUIRE_FUTURE_ERROR(no_state, clf::shared_future<void>().wait());
}

FIBER_TEST(a_groups_first_exception_cancels_the_rest)
{
    clf::group group;
    group.spawn(throw_when_cancelled);
    clf::future<void> member = group.async(sleep_forever);
    REQUIRE(!group.try_join(1ms));
    REQUIRE(member.wait_for(0s) == std::future_status::timeout);
    group.spawn(throw_one);
    REQUIRE_FAILURE(1, group.join());
    REQUIRE_FUTURE_ERROR(broken_promise, member.get());
    REQUIRE(group.try_join());
}

FIBER_TEST(a_cancelled_join_empties_its_group)
{
    clf::group group;
    group.spawn([owned = token(1)] { sleep_forever(); });
    cancel_self();
    REQUIRE_THROWS(clf::cancelled, group.join());
    REQUIRE(token::alive == 0);
}

THREAD_TEST(run_and_blocking_return_or_rethrow)
{
    auto on_pool = [] { return token(clf_worker_index()); };
    REQUIRE(clf::run([&] { return clf::blocking(on_pool); }).number == -1);
    REQUIRE_FAILURE(1, clf::run([] { clf::blocking(throw_one); }));
    REQUIRE_ERROR(resource_deadlock_would_occur, clf::run([] { clf::run(throw_one); }));
    clf::run([&] {
        REQUIRE(!clf::try_blocking(clf::no_wait, throw_one));
        REQUIRE(clf::try_blocking(1h, on_pool).value().number == -1);
    });
}

THREAD_TEST(a_cancel_ends_the_first_fiber_quietly)
{
    clf::run([] { cancel_self(), sleep_forever(); });
    REQUIRE_FUTURE_ERROR(broken_promise,
                         clf::run([] { return cancel_self(), sleep_forever(), 1; }));
}

FIBER_TEST(a_full_pool_delays_only_its_own_calls)
{
    REQUIRE_ERROR(invalid_argument, clf::blocking_pool("empty", 0));
    clf::blocking_pool pool("slow", 1);
    clf::wait_group has_started(1), may_end(1);
    clf::fiber holder([&] { clf::blocking(pool, [&] { has_started.done(), may_end.wait(); }); });
    has_started.wait();
    REQUIRE(!clf::try_blocking(pool, 1ms, throw_one));
    REQUIRE(clf::pool_counters(pool).running == 1 && clf::stack_counters().stacks >= 2);
    REQUIRE(clf::worker_counters(0).workers == 1 && clf::runtime_counters().busy_ns > 0);
    REQUIRE_ERROR(invalid_argument, clf::worker_counters(CLF_WORKERS_MAX));
    REQUIRE(clf::metrics().find("_calls_running{pool=\"slow\"} 1\n") != std::string::npos);
    clf::blocking([&] { may_end.done(); });
    holder.join();
}

THREAD_TEST(a_thread_spawns_into_a_runtime)
{
    REQUIRE_ERROR(no_such_process, clf::fiber(sleep_forever));
    clf::runtime one(clf::runtime_options().workers(1).name("one"));
    clf::runtime two(clf::runtime_options().workers(2));
    REQUIRE(clf::metrics().find("runtime_name=\"one\"") != std::string::npos);
    for (int round = 0; round < 200; round++)
        REQUIRE(clf::async(clf::spawn_options().runtime(two), [round] { return token(round); })
                    .get()
                    .number == round);
    clf::fiber sleeper(clf::spawn_options().runtime(one), sleep_forever);
    REQUIRE(!one.try_stop(1ms));
    sleeper.cancel();
    REQUIRE(one.try_stop(clf::forever));
}

FIBER_TEST(shields_and_labels_end_with_their_scope)
{
    cancel_self();
    clf::scoped_label outer("outer");
    {
        clf::scoped_shield shield;
        clf::this_fiber::sleep_for(1us);
        clf::this_fiber::throw_if_cancelled();
        clf::scoped_label inner(std::string(126, 'x') + "\xc3\xa9 and more");
        REQUIRE(clf::this_fiber::label() == std::string(126, 'x'));
    }
    REQUIRE(clf::this_fiber::label() == "outer");
    REQUIRE_THROWS(clf::cancelled, clf::this_fiber::throw_if_cancelled());
}

FIBER_TEST(a_fiber_sets_its_priority_and_its_worker)
{
    namespace self = clf::this_fiber;
    REQUIRE(
        clf::async(clf::spawn_options().priority(clf::priority::low), self::get_priority).get() ==
        clf::priority::low);
    self::set_priority(clf::priority::low);
    {
        clf::scoped_priority urgent(clf::priority::high);
        REQUIRE(self::get_priority() == clf::priority::high);
    }
    REQUIRE(self::get_priority() == clf::priority::low);
    while (!self::yield_if_due())
        continue;
    const unsigned last = clf_worker_count(nullptr) - 1;
    REQUIRE(last > 0 || !self::rebalance());
    self::move_to(last);
    REQUIRE(clf_worker_index() == static_cast<int>(last));
    REQUIRE_ERROR(invalid_argument, self::move_to(last + 1));
}

FIBER_TEST(each_fiber_has_its_own_local)
{
    auto local = std::make_unique<clf::fiber_local<std::optional<token>>>();
    (*local)->emplace(1);
    clf::wait_group has_value(1);
    clf::fiber other([&] {
        REQUIRE(!local->get() && !**local);
        local->emplace(2);
        has_value.done();
        sleep_forever();
    });
    has_value.wait();
    REQUIRE((**local)->number == 1);
    local.reset();
    REQUIRE(token::alive == 1);
    other = {};
    REQUIRE(token::alive == 0);
    for (int i = 0; i <= CLF_KEYS_MAX; i++) // each gives its key back
        REQUIRE(*clf::fiber_local<int>() == 0);
}

THREAD_TEST(a_coroutine_suspends_transfers_and_throws)
{
    std::string trace;
    clf::coroutine second([&](auto &self) {
        trace += 'b';
        self.suspend();
        throw_one();
    });
    clf::coroutine first(clf::coroutine_options().name("first"), [&, owned = token(1)](auto &self) {
        trace += 'a';
        self.transfer_to(second);
        trace += 'c';
    });
    std::swap(first, second); // neither has started
    std::swap(first, second);
    clf::coroutine([](auto &) { REQUIRE(false); }).done();
    REQUIRE(trace.empty());
    first.resume();
    REQUIRE(trace == "ab" && !first.done());
    first.resume();
    REQUIRE(trace == "abc" && first.done() && token::alive == 0);
    REQUIRE_FAILURE(1, second.resume());
    REQUIRE(second.done());
}

THREAD_TEST(destroying_a_coroutine_unwinds_it)
{
    struct suspends_at_end {
        clf::coroutine::self &self;
        ~suspends_at_end()
        {
            self.suspend();
        }
    };
    clf::coroutine unstarted([owned = token(1)](auto &) { REQUIRE(false); });
    clf::coroutine outer([](auto &self) {
        token local(2);
        suspends_at_end guard{self};
        clf::coroutine([&](auto &) {
            token nested(3);
            self.suspend();
            REQUIRE(false);
        }).resume();
        REQUIRE(false);
    });
    outer.resume();
    REQUIRE(token::alive == 3);
    outer = {};
    unstarted = {};
    REQUIRE(token::alive == 0);

    must_die(
        [] {
            clf::coroutine([](auto &self) {
                for (;;)
                    try {
                        self.suspend();
                    } catch (...) {
                    }
            }).resume();
        },
        "a catch (...) must rethrow");
}

THREAD_TEST(a_callable_may_have_its_own_operator_new)
{
    struct on_stack_only {
        static void *operator new(std::size_t) = delete;
        void operator()(clf::generator<int>::yielder &yield) const
        {
            yield(1);
        }
    };
    REQUIRE(clf::generator<int>(on_stack_only()).next() == 1);
}

FIBER_TEST(a_generator_yields_waits_and_throws)
{
    clf::generator<token> tokens([](auto &yield) {
        for (int i = 0; i < 4; i++) {
            clf::this_fiber::sleep_for(1us);
            yield(token(i));
        }
        throw_one();
    });
    int expected = 0;
    for (token &each : tokens)
        if (REQUIRE(each.number == expected++); expected == 3)
            break;
    REQUIRE(tokens.next().value().number == 3);
    REQUIRE_FAILURE(1, tokens.next());
    REQUIRE(!tokens.next() && tokens.begin() == tokens.end());

    clf::generator<std::string> copies(
        [kept = std::string("kept")](auto &yield) { yield(kept), yield(kept); });
    REQUIRE(copies.next() == "kept" && copies.next() == "kept" && !copies.next());
}

// Under ThreadSanitizer too, while other workers and a pool write to their rings.
FIBER_TEST(the_flight_recorder_saves_while_it_is_on)
{
    std::string path = "/tmp/clearfiber-test-" + std::to_string(getpid()) + ".flight";
    REQUIRE(!clf::flight_recorder::save(path.c_str()));
    {
        clf::flight_recorder recorder({4096, ""});
        static_cast<void>(clf::flight_recorder());
        std::atomic<bool> is_saved{false};
        auto stay_busy = [&] {
            while (!is_saved)
                clf::blocking([] {});
        };
        clf::fiber first(stay_busy), second(stay_busy);
        REQUIRE(clf::flight_recorder::save(path.c_str(), 2s));
        is_saved = true;
        REQUIRE_ERROR(invalid_argument, clf::flight_recorder::save("/tmp"));
        first.join();
        second.join();
    }
    REQUIRE(unlink(path.c_str()) == 0);
    REQUIRE(!clf::flight_recorder::save(path.c_str()));
}
