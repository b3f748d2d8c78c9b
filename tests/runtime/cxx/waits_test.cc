// Whatever is waited on: deadlines, locks, channels and descriptors.
#include "cxx_test.hpp"

#include <cmath>
#include <netinet/in.h>

#if __cplusplus >= 202002L
#include <ranges>
static_assert(std::ranges::input_range<clf::channel<std::string>> &&
              std::ranges::input_range<clf::generator<token>>);
#endif

// So that every member is compiled, whether or not a test calls it.
template class clf::channel<std::string>;
template class clf::generator<std::string>;
template class clf::future<std::string>;
template class clf::shared_future<std::string>;
template class clf::promise<std::string>;
template class clf::fiber_local<std::string>;

static std::int64_t instant(clf_deadline deadline)
{
    return deadline.nanoseconds;
}

THREAD_TEST(deadlines_round_up_and_saturate)
{
    using namespace std::chrono;
    using seconds_as_double = duration<double>;
    using picoseconds = duration<long, std::pico>;
    for (clf::deadline never : std::initializer_list<clf::deadline>{
             hours::max(), nanoseconds::max(), duration<std::uint64_t>::max(),
             seconds_as_double(HUGE_VAL), steady_clock::time_point::max(),
             time_point<system_clock, hours>::max()})
        REQUIRE(instant(never) == INT64_MAX);
    for (clf::deadline past : std::initializer_list<clf::deadline>{
             0s, hours::min(), seconds_as_double(std::nan("")), steady_clock::time_point::min(),
             system_clock::time_point::min(), system_clock::now() - 1s})
        REQUIRE(instant(past) == 0);
    REQUIRE(instant(clf::deadline(time_point<steady_clock, picoseconds>(picoseconds(1001)))) == 2);

    const auto before = steady_clock::now();
    const clf::deadline by_span = 1.5s, by_wall_clock = system_clock::now() + 1500ms;
    const std::int64_t latest = instant(clf::deadline(steady_clock::now() + 1500ms));
    for (clf::deadline each : {by_span, by_wall_clock})
        REQUIRE(instant(clf::deadline(before + 1499ms)) <= instant(each) &&
                instant(each) <= latest);
}

template <class Lock> static void ignores_cancellation(Lock &lock)
{
    std::unique_lock held(lock);
    bool has_locked = false;
    clf::wait_group has_tried(1);
    clf::fiber waiter([&] {
        cancel_self();
        REQUIRE(!lock.try_lock() && !lock.try_lock_for(1ms));
        has_tried.done();
        std::lock_guard guard(lock);
        has_locked = clf::this_fiber::is_cancelled();
    });
    has_tried.wait();
    until_parked(waiter);
    held.unlock();
    waiter.join();
    REQUIRE(has_locked && held.try_lock_until(std::chrono::steady_clock::now()));
}

FIBER_TEST(locks_ignore_cancellation)
{
    clf::mutex plain;
    clf::recursive_mutex recursive;
    clf::shared_mutex shared;
    clf::semaphore permit(1);
    ignores_cancellation(plain);
    ignores_cancellation(recursive);
    ignores_cancellation(shared);
    ignores_cancellation(permit);

    std::unique_lock held(plain);
    clf::fiber waiter([&] { std::scoped_lock all(plain, recursive, shared); });
    until_parked(waiter);
    waiter.cancel(); // in the middle of its wait
    REQUIRE(!waiter.try_join(1ms));
    held.unlock();
    waiter.join();

    cancel_self();
    std::shared_lock reader(shared), another(shared, 1ms);
    REQUIRE(another && !shared.try_lock());
}

FIBER_TEST(only_a_recursive_mutex_locks_twice)
{
    clf::mutex plain;
    std::lock_guard guard(plain);
    REQUIRE(!plain.try_lock());
    REQUIRE_ERROR(resource_deadlock_would_occur, plain.lock());

    clf::recursive_mutex recursive;
    auto is_free = [&] { return std::unique_lock(recursive, std::try_to_lock).owns_lock(); };
    recursive.lock();
    REQUIRE(recursive.try_lock());
    for (int left = 1; left >= 0; left--) {
        recursive.unlock();
        REQUIRE(clf::async(is_free).get() == (left == 0));
    }
}

template <class Condition, class Mutex> static void takes_turns()
{
    Mutex mutex;
    Condition changed;
    int turn = 0;
    auto play = [&](int first) {
        for (int mine = first; mine < 200; mine += 2) {
            std::unique_lock lock(mutex);
            changed.wait(lock, [&] { return turn == mine; });
            turn++;
            first ? changed.notify_one() : changed.notify_all();
        }
    };
    clf::fiber other(clf::spawn_options().worker(clf_worker_count(nullptr) - 1), play, 1);
    play(0);
    other.join();

    std::unique_lock lock(mutex);
    REQUIRE(turn == 200 && changed.wait_for(lock, 1ms) == std::cv_status::timeout);
    REQUIRE(!changed.wait_for(lock, 1ms, [] { return false; }));
    cancel_self();
    REQUIRE_THROWS(clf::cancelled, changed.wait(lock)); // and `lock` can then unlock
    REQUIRE_THROWS(clf::cancelled, changed.wait(lock, [] { return true; }));
    REQUIRE_THROWS(clf::cancelled, changed.wait_for(lock, 1h, [] { return true; }));
}

FIBER_TEST(a_condition_variable_waits)
{
    takes_turns<clf::condition_variable, clf::mutex>();
}

FIBER_TEST(a_condition_variable_waits_with_any_lock)
{
    takes_turns<clf::condition_variable_any, clf::shared_mutex>();
}

FIBER_TEST(counters_time_out_and_are_cancelled)
{
    clf::semaphore permits;
    permits.release(2);
    permits.acquire();
    REQUIRE(permits.try_acquire() && !permits.try_acquire_for(1ms));

    REQUIRE_ERROR(invalid_argument, clf::barrier(0));
    clf::barrier pair(2);
    REQUIRE(!pair.try_arrive_and_wait(1ms));
    clf::future<bool> other = clf::async(&clf::barrier::arrive_and_wait, &pair);
    const bool was_last = pair.arrive_and_wait();
    REQUIRE(other.get() != was_last);

    clf::wait_group work(1);
    REQUIRE(!work.try_wait(1ms));
    cancel_self();
    REQUIRE_THROWS(clf::cancelled, permits.acquire());
    REQUIRE_THROWS(clf::cancelled, pair.arrive_and_wait());
    REQUIRE_THROWS(clf::cancelled, work.wait());
}

FIBER_TEST(call_once_tries_again_after_an_exception)
{
    clf::once_flag flag;
    REQUIRE_FAILURE(1, clf::call_once(flag, [] { throw failure{1}; }));
    int calls = 0;
    clf::group callers;
    for (int i = 0; i < 3; i++)
        callers.spawn([&] {
            clf::call_once(
                flag, [](int &count) { clf::this_fiber::sleep_for(1ms), count++; }, calls);
            REQUIRE(calls == 1);
        });
    callers.join();
}

FIBER_TEST(a_channel_moves_values_in_order_without_allocating)
{
    for (std::size_t capacity : {0U, 1U, 7U}) {
        clf::channel<token> tokens(capacity);
        const std::size_t before = allocations();
        clf::fiber sender(clf::spawn_options().worker(clf_worker_count(nullptr) - 1), [&] {
            for (int i = 0; i < 300; i++)
                REQUIRE(tokens.send(token(i)));
            REQUIRE(tokens.close() && !tokens.close());
        });
        int expected = 0;
        for (token &each : tokens)
            REQUIRE(each.number == expected++);
        REQUIRE(expected == 300 && !tokens.receive() && allocations() == before);
        sender.join();
    }
}

FIBER_TEST(a_large_object_is_moved_too)
{
    struct large { // the library moves such an item outside the channel's lock
        token owned;
        char bulk[5000];
    };
    clf::channel<large> objects(2);
    clf::fiber sender(clf::spawn_options().worker(clf_worker_count(nullptr) - 1), [&] {
        for (int i = 0; i < 100; i++)
            objects.send({token(i), {}});
    });
    for (int i = 0; i < 99; i++)
        REQUIRE(objects.receive().value().owned.number == i);
    sender.join();
}

FIBER_TEST(a_failed_send_leaves_its_value)
{
    clf::channel<std::unique_ptr<token>> pointers(1);
    REQUIRE(pointers.try_receive(1ms).status == clf::channel_status::timeout);
    REQUIRE(pointers.try_send(std::make_unique<token>(1)) == clf::channel_status::ok);
    auto kept = std::make_unique<token>(2);
    // NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
    REQUIRE(pointers.try_send(std::move(kept), 1ms) == clf::channel_status::timeout && kept);
    pointers.close();
    REQUIRE(!pointers.send(std::move(kept)) && kept && pointers.size() == 1);
    // NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
    clf::received<std::unique_ptr<token>> first = pointers.try_receive();
    REQUIRE(first.status == clf::channel_status::ok && (*first)->number == 1);
    REQUIRE(pointers.try_receive().status == clf::channel_status::closed);
}

FIBER_TEST(small_objects_are_moved_too)
{
    struct counts_moves {
        counts_moves() = default;
        counts_moves(counts_moves &&other) noexcept : moves(other.moves + 1)
        {
        }
        int moves = 0;
    };
    clf::channel<counts_moves> small(1); // the library copies an item of a pointer's size as bytes
    small.send({});
    REQUIRE(small.receive().value().moves >= 2);

    clf::channel<std::unique_ptr<token>> pointers(2);
    auto owned = std::make_unique<token>(1);
    clf::select(pointers.on_send(std::move(owned), [&](bool) { REQUIRE(!owned); }));
    pointers.send(std::make_unique<token>(2));
    clf::select(pointers.on_receive([](auto item) { REQUIRE(item.value()->number == 1); }));
    REQUIRE(token::alive == 1);
}

FIBER_TEST(a_receiver_may_refill_or_free_the_senders_pointer)
{
    using pointer = std::unique_ptr<token>;
    clf::channel<pointer> pointers, unread;
    for (bool selects : {false, true}) {
        auto send = [&](pointer &from) {
            auto offer = [&](auto &to) { return to.on_send(std::move(from), [](bool) {}); };
            REQUIRE(selects ? clf::select(offer(unread), offer(pointers)) == 1
                            : pointers.send(std::move(from)));
        };
        auto slot = std::make_unique<pointer>(std::make_unique<token>(1));
        for (bool frees : {false, true}) {
            clf::fiber sender(send, std::ref(*slot));
            until_parked(sender);
            pointer received = pointers.receive().value();
            REQUIRE(!*slot);
            *slot = std::move(received);
            if (frees)
                slot.reset();
            sender.join();
            REQUIRE(frees || (*slot)->number == 1);
        }
    }
}

FIBER_TEST(a_select_that_sends_nothing_leaves_its_pointer)
{
    clf::channel<std::unique_ptr<token>> one, other;
    auto kept = std::make_unique<token>(1);
    auto offer = [&](auto &to) {
        return to.on_send(std::move(kept), [&](bool) { REQUIRE(kept); });
    };
    REQUIRE(!clf::try_select(1ms, offer(one), offer(other)) && kept->number == 1);
    other.close();
    REQUIRE(clf::select(offer(one), offer(other)) == 1 && kept->number == 1);
    cancel_self();
    REQUIRE_THROWS(clf::cancelled, clf::select(offer(one)));
    REQUIRE(kept->number == 1);
}

FIBER_TEST(a_channel_destroys_what_it_holds)
{
    clf::channel<token> tokens(2);
    tokens.send(token(1));
    cancel_self();
    REQUIRE_THROWS(clf::cancelled, tokens.send(token(2)));
    REQUIRE_THROWS(clf::cancelled, tokens.receive());
    REQUIRE(token::alive == 1);
    tokens = clf::channel<token>();
    REQUIRE(token::alive == 0);
}

FIBER_TEST(select_carries_out_one_case)
{
    clf::channel<token> in, out(1);
    clf::channel<short> numbers(1);
    token offered(1);
    const short three = 3;
    int got = 0;
    auto receive = [&] {
        return in.on_receive([&](std::optional<token> item) { got = item ? item->number : -1; });
    };
    auto send = [&] {
        return out.on_send(std::move(offered), [&](bool is_sent) { got = is_sent; });
    };

    REQUIRE(!clf::try_select(1ms, receive(), send().only_if(false)) && offered.number == 1);
    REQUIRE(clf::select(receive(), send()) == 1 && got == 1 && offered.number == -1);
    clf::fiber sender([&] { in.send(token(2)); });
    REQUIRE(clf::select(receive(), send()) == 0 && got == 2);
    sender.join();
    in.close();
    REQUIRE(clf::select(send(), receive()) == 1 && got == -1);
    REQUIRE(clf::select(receive().only_if(false), numbers.on_send(three, [](bool) {})) == 1);
    REQUIRE(numbers.receive() == three && out.receive().value().number == 1);
    cancel_self();
    REQUIRE_THROWS(clf::cancelled, clf::select(receive()));
}

FIBER_TEST(descriptors_connect_transfer_and_close)
{
    auto listener = clf::descriptor::socket(AF_INET, SOCK_STREAM);
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    auto *generic = reinterpret_cast<sockaddr *>(&address);
    socklen_t length = sizeof address;
    REQUIRE(bind(listener.get(), generic, length) == 0 && listen(listener.get(), 1) == 0 &&
            getsockname(listener.get(), generic, &length) == 0);
    REQUIRE(!listener.try_accept(1ms));

    auto client = clf::descriptor::socket(AF_INET, SOCK_STREAM);
    client.connect(address);
    clf::descriptor server = listener.accept();
    char byte = 0;
    REQUIRE(!server.try_read(&byte, 1, 1ms));
    client.write("x");
    REQUIRE(server.read(&byte, 1) == 1 && byte == 'x');

    clf::fiber reader([&] { REQUIRE_ERROR(bad_file_descriptor, listener.accept()); });
    until_parked(reader);
    listener.close();
    reader.join();

    const std::string block(1 << 16, 'y');
    while (server.try_write(block, 1ms) == block.size())
        continue;
    const int fd = client.get();
    client = {};
    REQUIRE(fcntl(fd, F_GETFD) == -1);
    REQUIRE_THROWS(std::system_error, server.write(std::string(1 << 23, 'z')));
    cancel_self();
    REQUIRE_THROWS(clf::cancelled, server.read(&byte, 1));
}

FIBER_TEST(descriptors_use_files)
{
    REQUIRE(std::strstr(
        THROWN(std::system_error, clf::descriptor::open("/no/such", O_RDONLY)).value().what(),
        "/no/such: No such file"));
    const auto file = clf::descriptor::open("/tmp", O_TMPFILE | O_RDWR);
    char text[4] = "";
    REQUIRE(file.write_at("abc", 3, 5) == 3 && file.read_at(text, 3, 6) == 2);
    REQUIRE(std::strcmp(text, "bc") == 0);
    file.sync();
    file.sync_data();
}

FIBER_TEST(lines_and_counts_cross_a_dialled_connection)
{
    clf::descriptor listener = clf::listen("127.0.0.1", 0);
    int port = clf::local_port(listener);
    REQUIRE_ERROR(address_in_use, clf::listen("127.0.0.1", port));
    REQUIRE(std::strstr(THROWN(std::system_error, clf::dial("127.0.0.1", -1)).value().what(),
                        "dial 127.0.0.1 port -1"));
    clf::descriptor client = clf::try_dial("127.0.0.1", port, 1h), server = listener.accept();
    clf::writer writer(client);
    clf::reader reader(server, 16);
    writer.write("one\r\n\nbodyrest");
    REQUIRE(writer.buffered() == 14 && reader.try_read_line().status == clf::read_status::timeout);
    writer.flush();
    REQUIRE(reader.peek(2) == "on");
    REQUIRE_ERROR(message_size, reader.read_line(4));
    REQUIRE(reader.read_line() == "one" && reader.read_line() == "");
    char body[5] = "";
    REQUIRE(reader.read_exact(body, 4) && body == std::string_view("body"));
    REQUIRE(reader.try_read_exact(body, 5, 1ms) == clf::read_status::timeout);
    client.close();
    REQUIRE_ERROR(no_message_available, reader.read_line());
    REQUIRE(reader.read(body, 5) == 4 && !reader.read_line() && !reader.read_exact(body, 1));
    cancel_self();
    REQUIRE_THROWS(clf::cancelled, reader.read_line());
    REQUIRE_THROWS(clf::cancelled, clf::dial("127.0.0.1", port));
}

FIBER_TEST(a_ticker_takes_any_duration)
{
    REQUIRE_ERROR(invalid_argument, clf::ticker(0s));
    REQUIRE(clf::ticker(std::chrono::hours::max()).try_wait(1ms) == 0);
    clf::ticker ticker(0.25ms);
    clf_deadline first = ticker.next();
    std::int64_t ticks = ticker.wait();
    clf_deadline next = ticker.next();
    REQUIRE(ticks > 0 && next.nanoseconds - first.nanoseconds == ticks * 250000);
}
