/* Short names: what they look like, and that they never merge two functions. */
#include "support/random.h"
#include "support/seed.h"

#include "base/memory.h"
#include "profile/short_names.h"

#include <stdlib.h>
#include <string.h>

#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
#define LONG_TYPES "storage::WriteAheadLog const&, storage::CompactionOptions const&"

enum {
    SET_MAX = 40
};

static void keep_seed(const struct clf_name *names, size_t count)
{
    char *lines;
    size_t size;
    FILE *stream = open_memstream(&lines, &size);
    assert_non_null(stream);
    for (size_t i = 0; i < count; i++)
        fprintf(stream, "%s\n", names[i].full);
    assert_int_equal(fclose(stream), 0);
    leave_seed("names", lines, size);
    free(lines);
}

/* Each full name is followed by its short one. NULL ends them. */
static void expect_together(const char *const *pairs)
{
    struct clf_name names[SET_MAX] = {0};
    struct clf_intern strings = {0};
    size_t count = 0;
    for (; pairs[2 * count]; count++)
        names[count].full = pairs[2 * count];
    keep_seed(names, count);
    clf_shorten_names(names, count, &strings);
    for (size_t i = 0; i < count; i++) {
        assert_string_equal(names[i].shortened, pairs[2 * i + 1]);
        assert_true(clf_is_short_for(names[i].shortened, names[i].full));
    }
    clf_intern_deinit(&strings);
}

#define EXPECT(...) expect_together((const char *const[]){__VA_ARGS__, NULL})

TEST(a_cxx_name_alone_loses_every_detail)
{
    EXPECT("std::vector<int, std::allocator<int> >::push_back(int const&)",
           "std::vector::push_back");
    EXPECT(STRING "::_M_append(char const*, unsigned long)", "std::string::_M_append");
    EXPECT("std::__1::map<int, int>::at(int const&) const &&", "std::map::at");
    EXPECT("(anonymous namespace)::Parser::name[abi:cxx11]() const", "Parser::name");
    EXPECT("std::vector<int> const& db::load<int>(char const*)", "db::load");
    EXPECT("decltype ({parm#1}+{parm#2}) add<int>(int, int)", "add");
    EXPECT("std::enable_if<(1)<(2), void>::type f<((3)>(2)), (1)<<(4)>()", "f");
    EXPECT("non-virtual thunk to Disk<4>::sync(bool)", "non-virtual thunk to Disk::sync");
    EXPECT("Log::flush(int) [clone .isra.0] [clone .cold]", "Log::flush");
    EXPECT("Log::flush(int).part.0", "Log::flush");
    EXPECT("Log::flush(int)@plt", "Log::flush@plt");
    EXPECT("init(int) [cache.cc]", "init [cache.cc]");
    EXPECT("log(char const*, ...)", "log");
    EXPECT("Tree<int>::~Tree()", "Tree::~Tree");
    EXPECT("std::_Rb_tree<int, int>::_M_erase", "std::_Rb_tree::_M_erase");
}

TEST(operators_keep_their_signs)
{
    EXPECT("std::less<int>::operator()(int const&, int const&) const", "std::less::operator()");
    EXPECT("Row::operator[](unsigned long)", "Row::operator[]");
    EXPECT("std::ostream& std::operator<< <char>(std::ostream&, char)", "std::operator<<");
    EXPECT("bool operator< <int>(Box<int>, Box<int>)", "operator<");
    EXPECT("operator<<int>(Box<int>, Box<int>)", "operator<");
    EXPECT("bool operator><int>(Box<int>, Box<int>)", "operator>");
    EXPECT("Key::operator<=>(Key const&) const", "Key::operator<=>");
    EXPECT("Ptr<Key>::operator->() const", "Ptr::operator->");
    EXPECT("Big::operator>>=(int)", "Big::operator>>=");
    EXPECT("operator new[](unsigned long)", "operator new[]");
    EXPECT("operator delete(void*, unsigned long)", "operator delete");
    EXPECT("Name::operator char const*() const", "Name::operator char const*");
    EXPECT("operator\"\" _km(unsigned long long)", "operator\"\" _km");
    EXPECT("call<&(Key::operator<(Key const&) const)>(int)", "call");
}

TEST(lambdas_keep_their_function_and_number)
{
    EXPECT("Pool::run(int) const::{lambda(Job&)#2}::operator()(Job&) const",
           "Pool::run::{lambda#2}::operator()");
    EXPECT("main::{lambda(auto:1)#1}::operator()<int>(int) const", "main::{lambda#1}::operator()");
    EXPECT("serve(int)::$_3::operator()() const", "serve::$_3::operator()");
    EXPECT("serve(int)::'lambda'(int)::operator()(int) const", "serve::'lambda'::operator()");
    EXPECT("run<db::scan(int)::{lambda()#1}>()", "run<scan::{lambda#1}>",
           "run<main::{lambda()#1}>()", "run<main::{lambda#1}>");
}

TEST(rust_names)
{
    EXPECT("<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", "<Vec as Drop>::drop");
    EXPECT("core::ptr::drop_in_place<alloc::string::String>", "core::ptr::drop_in_place");
    EXPECT("std::rt::lang_start::{{closure}}::h0123456789abcdef",
           "std::rt::lang_start::{{closure}}");
    EXPECT("core::fmt::num::<impl core::fmt::Display for u32>::fmt",
           "core::fmt::num::<impl Display for u32>::fmt");
    EXPECT("app[9f3a]::sort::<app[9f3a]::Key>::{closure#0}", "app::sort::{closure#0}");
    EXPECT("<fn(u8) -> [u8; 4] as app::Run>::go", "<fn -> [u8; 4] as Run>::go");
    EXPECT("<io::Error as fmt::Debug>::fmt", "<io::Error as Debug>::fmt",
           "<json::Error as fmt::Debug>::fmt", "<json::Error as Debug>::fmt");
    EXPECT("app::f::h0123456789abcdef", "app::f::h0123456789abcdef", "app::f::hfedcba9876543210",
           "app::f::hfedcba9876543210");
}

TEST(names_that_read_alike_show_where_they_differ)
{
    EXPECT("std::vector<int, std::allocator<int> >::clear()", "std::vector<int>::clear",
           "std::vector<" STRING ", std::allocator<" STRING " > >::clear()",
           "std::vector<string>::clear");
    EXPECT("Row::get(int)", "Row::get(int)", "Row::get(int) const", "Row::get(int) const",
           "Row::get(int, long)", "Row::get(int, long)", "Row::put(int)", "Row::put");
    EXPECT("open(" LONG_TYPES ", int)", "open(..., int)", "open(" LONG_TYPES ", long)",
           "open(..., long)", "open(" LONG_TYPES ")", "open(..., CompactionOptions const&)");
    EXPECT("read", "read", "read(int)", "read(int)");
    EXPECT("name[abi:cxx11]()", "name[abi:cxx11]", "name()", "name");
    EXPECT("f(int)", "f", "f(int) [libz.so]", "f [libz.so]");
    EXPECT("f(int)", "f(int)", "f(long) [libz.so]", "f(long) [libz.so]");
    EXPECT("int f<int>()", "f<int>", "long f<long>()", "f<long>");
    EXPECT("f(int)", "f", "f(int)", "f");
}

TEST(other_languages_are_left_alone)
{
    static const char *const names[] = {
        "net/http.(*conn).serve",
        "main.Map[go.shape.int,go.shape.string].func1",
        "java.util.HashMap.<init>(int, float)",
        "void java.lang.Thread.run()",
        "Ljava/lang/String;::hashCode",
        "StubRoutines (1)",
        "JS:*parse /srv/app.js:10:3",
        "LazyCompile:~<anonymous> node:internal/main:1",
        "py::<module>:/srv/app.py",
        "<module> (app.py:1)",
        "handle(app.py:12)",
        "<listcomp>",
        "block in <main>",
        "Rack::Builder#call",
        "-[NSArray objectAtIndex:]",
        "sort(by:)",
        "instance void [App] App.List`1[System.Int32]::Add(!0)[Optimized]",
        "tcp_sendmsg.cold",
        "libc.so.6+0x1234",
        "[unknown]",
        "fiber:GET /users(id)",
        "fiber:std::vector<int>",
        "unbalanced<int(",
    };
    for (size_t i = 0; i < CLF_COUNT_OF(names); i++)
        EXPECT(names[i], names[i]);
}

TEST(what_is_no_function_stays_whole_and_apart)
{
    struct clf_name names[] = {{.full = "pool(2)", .stays_whole = true},
                               {.full = "run", .stays_whole = true},
                               {.full = "run(int)"}};
    struct clf_intern strings = {0};
    clf_shorten_names(names, CLF_COUNT_OF(names), &strings);
    for (size_t i = 0; i < CLF_COUNT_OF(names); i++)
        assert_string_equal(names[i].shortened, names[i].full);
    clf_intern_deinit(&strings);
}

TEST(a_text_is_short_only_for_what_it_could_come_from)
{
    const char *full = "db::Map<db::Key, Box<int, long>, char>::find(db::Key const&) const";
    static const char *const fitting[] = {"db::Map::find", "db::Map<Key, ...>::find",
                                          "db::Map<..., char>::find(...) const", "db::M\u2026nd",
                                          "db::Map::fin\\x64"};
    static const char *const others[] = {
        "Map::find",          "db::Map::fin",  "db::Map<..., long>::find",
        "db::Map::find(...)", "db::N\u2026nd", ""};
    for (size_t i = 0; i < CLF_COUNT_OF(fitting); i++)
        assert_true(clf_is_short_for(fitting[i], full));
    for (size_t i = 0; i < CLF_COUNT_OF(others); i++)
        assert_false(clf_is_short_for(others[i], full));
}

#define PICK(seed, ...)     \
    ((const char *const[]){ \
        __VA_ARGS__})[random_below(seed, CLF_COUNT_OF(((const char *[]){__VA_ARGS__})))]

static char *put_type(char *out, uint64_t *seed, unsigned depth);

static char *put_list(char *out, uint64_t *seed, unsigned depth, const char *brackets)
{
    *out++ = brackets[0];
    for (unsigned i = 0, count = random_below(seed, 4); i < count; i++)
        out = put_type(stpcpy(out, i ? ", " : ""), seed, depth + 1);
    if (out[-1] == '>' && random_below(seed, 2))
        *out++ = ' ';
    *out++ = brackets[1];
    return out;
}

static char *put_type(char *out, uint64_t *seed, unsigned depth)
{
    out = stpcpy(out, PICK(seed, "A", "A", "n::A", "m::A", "std::allocator", "...", STRING,
                           "AVeryLongNameThatFillsAListByItself"));
    return depth < 3 && random_below(seed, 3) == 0 ? put_list(out, seed, depth, "<>") : out;
}

/* Few words, so that most names of a set read alike at first. */
static char *make_name(uint64_t *seed)
{
    static char text[16384];
    char *out = stpcpy(text, PICK(seed, "", "", "", "int ", "(anonymous namespace)::"));
    out = stpcpy(out, PICK(seed, "C", "C", "std::__cxx11::C", "std::C", "<n::A as m::A>::C"));
    out = random_below(seed, 2) ? put_list(out, seed, 0, "<>") : out;
    out = stpcpy(out, PICK(seed, "::f", "::f", "::f", "::f[abi:x]", "::operator()", "::operator<"));
    out = random_below(seed, 4) ? put_list(out, seed, 0, "()") : out;
    stpcpy(out,
           PICK(seed, "", "", "", " const", " [a.so]", " [clone .cold]", "::h0123456789abcdef"));
    /* One in four is damaged. */
    if (random_below(seed, 4) == 0)
        text[random_below(seed, (unsigned)strlen(text))] =
            "<>()[]{}, :.\xff"[random_below(seed, 14)];
    return clf_format("%s", text);
}

static bool merges(const struct clf_name *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            if (strcmp(names[i].shortened, names[j].shortened) == 0 &&
                strcmp(names[i].full, names[j].full) != 0)
                return true;
    return false;
}

TEST(random_names_are_never_merged)
{
    size_t full_bytes = 0, short_bytes = 0, merged_alone = 0;
    for (uint64_t trial = 0; trial < 500; trial++) {
        uint64_t seed = trial;
        size_t count = 2 + random_below(&seed, SET_MAX - 1);
        struct clf_name names[SET_MAX], reversed[SET_MAX];
        char *texts[SET_MAX];
        struct clf_intern strings = {0};
        for (size_t i = 0; i < count; i++)
            names[i] = reversed[count - 1 - i] =
                (struct clf_name){.full = texts[i] = make_name(&seed)};
        clf_shorten_names(names, count, &strings);
        clf_shorten_names(reversed, count, &strings);
        assert_false(merges(names, count));
        for (size_t i = 0; i < count; i++) {
            assert_string_equal(names[i].shortened, reversed[count - 1 - i].shortened);
            if (!clf_is_short_for(names[i].shortened, names[i].full))
                fail_msg("%s is not short for %s", names[i].shortened, names[i].full);
            full_bytes += strlen(names[i].full);
            short_bytes += strlen(names[i].shortened);
        }
        /* The planted fault: each is shortened as if there were no others. */
        for (size_t i = 0; i < count; i++)
            clf_shorten_names(&names[i], 1, &strings);
        merged_alone += merges(names, count);
        for (size_t i = 0; i < count; i++)
            free(texts[i]);
        clf_intern_deinit(&strings);
    }
    assert_true(merged_alone > 400);
    assert_true(short_bytes < full_bytes / 2);
}

TEST(deep_and_long_names_are_told_apart)
{
    for (size_t depth = 90; depth < 20000; depth *= 200) {
        char *texts[2];
        struct clf_name names[2];
        for (size_t i = 0; i < 2; i++) {
            char *out = texts[i] = clf_alloc(3 * depth + 2, 1);
            for (size_t level = 0; level < depth; level++)
                out = stpcpy(out, "A<");
            *out++ = "xy"[i];
            memset(out, '>', depth);
            names[i] = (struct clf_name){.full = texts[i]};
        }
        struct clf_intern strings = {0};
        clf_shorten_names(names, 2, &strings);
        assert_false(merges(names, 2));
        clf_intern_deinit(&strings);
        free(texts[0]);
        free(texts[1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cxx_name_alone_loses_every_detail),
        cmocka_unit_test(operators_keep_their_signs),
        cmocka_unit_test(lambdas_keep_their_function_and_number),
        cmocka_unit_test(rust_names),
        cmocka_unit_test(names_that_read_alike_show_where_they_differ),
        cmocka_unit_test(other_languages_are_left_alone),
        cmocka_unit_test(what_is_no_function_stays_whole_and_apart),
        cmocka_unit_test(a_text_is_short_only_for_what_it_could_come_from),
        cmocka_unit_test(random_names_are_never_merged),
        cmocka_unit_test(deep_and_long_names_are_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
