/* Small inputs of every format but perf.data: clean, untidy, cut and corrupt. */
#include "reading.h"

#include "base/memory.h"
#include "input/lines.h"

#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#define GRAPH "\t            1136 f(int, char)+0xd (/my app (deleted))\n\t  1153 main+0x8 (/a)\n\n"
#define FLAT "      56385e9a8136 f+0xd (/a)\n"

static const char two_samples[] = "a 1 1.0: 5 cycles:\n" GRAPH "a 1 2.0: 7 cycles:\n" GRAPH;

static size_t gzip(const void *bytes, size_t size, uint8_t *out, size_t room)
{
    z_stream zlib = {.next_in = (Bytef *)(uintptr_t)bytes,
                     .avail_in = (uInt)size,
                     .next_out = out,
                     .avail_out = (uInt)room};
    assert_int_equal(deflateInit2(&zlib, 1, Z_DEFLATED, 31, 8, Z_DEFAULT_STRATEGY), Z_OK);
    assert_int_equal(deflate(&zlib, Z_FINISH), Z_STREAM_END);
    deflateEnd(&zlib);
    return zlib.total_out;
}

static void expect_whole(const char *target, const void *bytes, size_t size, const char *expected)
{
    keep_seed(target, bytes, size);
    if (!read_bytes(bytes, size))
        fail_msg("%s, for %s", failure.message, expected);
    assert_string_equal(stacks(), expected);
    assert_null(profile.partial);
    uint8_t packed[4096];
    assert_true(read_bytes(packed, gzip(bytes, size, packed, sizeof packed)));
    assert_string_equal(stacks(), expected);
}

/* The text must give the same profile however it was saved. */
static void expect_text(const char *target, const char *text, const char *expected)
{
    static const char *const forms[][2] = {{"", "\n"},
                                           {"", "\r\n"},
                                           {"", "\r"},
                                           {"", " \t\n"},
                                           {"\n\n\n", "\n"},
                                           {"\xef\xbb\xbf# a comment; 12\n#\n\n", "\r\n"},
                                           {"\xef\xbb\xbf", "\n"}};
    for (size_t i = 0; i < CLF_COUNT_OF(forms); i++) {
        char saved[2048], *end = stpcpy(saved, forms[i][0]);
        for (const char *at = text; *at; at++)
            end = *at == '\n' ? stpcpy(end, forms[i][1]) : mempcpy(end, at, 1);
        expect_whole(target, saved, (size_t)(end - saved), expected);
        while (strchr(" \t\r\n", end[-1]))
            end--;
        expect_whole(target, saved, (size_t)(end - saved), expected);
    }
}

TEST(script_layouts)
{
    static const char *const cases[][2] = {
        {"a 12 5.25: 100 cycles:u: \n" GRAPH, "cycles:u a -1/12 main;f(int, char) 1 100\n"},
        {"db: w 2 11/12 [003] 5.25: e: \n" GRAPH, "e db: w 2 11/12 main;f(int, char) 1 1\n"},
        {"Thread 2 12 e: \n" GRAPH, "e Thread 2 -1/12 main;f(int, char) 1 1\n"},
        {"a 12        100 e: \n" GRAPH, "e a -1/12 main;f(int, char) 1 100\n"},
        {"a        100 \n" GRAPH, "samples a -1/-1 main;f(int, char) 1 100\n"},
        {"#1 12 U 5.25: e:\n" GRAPH, "e #1 -1/12 main;f(int, char) 1 1\n"},
        {"12 \n" GRAPH, "samples - -1/12 main;f(int, char) 1 1\n"},
        {"\n" GRAPH GRAPH, "samples - -1/-1 main;f(int, char) 2 2\n"},
        {"   dd 12 5.25: 3 e:" FLAT "   dd 12 5.5: 4 e:" FLAT, "e dd -1/12 f 2 7\n"},
        {"              dd    12" FLAT "              dd    12" FLAT, "samples dd -1/12 f 2 2\n"},
        {FLAT FLAT, "samples - -1/-1 f 2 2\n"},
        {"a 1 [0] 1.0: sched:sched_switch: prev_comm=a ==> b:\n" GRAPH,
         "sched:sched_switch a -1/1 main;f(int, char) 1 1\n"},
        {"a 1 1.0: 2 x:" FLAT "a 1 1.0: 3 y:" FLAT, "x a -1/1 f 1 2\ny a -1/1 f 1 3\n"},
        {"a 1 1.0: e:\n\t 10 in (inlined)\n\t 10 f (/a)\n\t 20 alias (inlined)\n"
         "\t 30 [unknown] (/lib/b.so)\n\t 40 [unknown] ([unknown])\n\n",
         "e a -1/1 [unknown];b.so+0x30;alias;f;in[i] 1 1\n"},
        {"a 1 0.5: PERF_RECORD_EXIT(1:1)\na 1 1.0: e:\n\t 10 _ZN1a1bEv+0x1 (/a)\n\n",
         "e a -1/1 a::b() 1 1\n"},
        {"a 1 e:\n            1136 f (/a)\n            1153 main (/a)\n\n"
         "a 1 e:\n                    1136 f (/a)\n                    1153 main (/a)\n\n",
         "e a -1/1 main;f 2 2\n"},
        {"Warning:\n5 out of order events recorded.\na 1 1.0: 2 e:" FLAT, "e a -1/1 f 1 2\n"},
    };
    for (size_t i = 0; i < CLF_COUNT_OF(cases); i++)
        expect_text("script_text", cases[i][0], cases[i][1]);
}

TEST(script_sources_kernel_and_records)
{
    expect_text("script_text",
                "a 1 0.5: PERF_RECORD_LOST lost 9\na 1 1.0: 1 cpu-clock:\n"
                "\tffffffff81000010 k+0x1 ([kernel.kallsyms])\n  [kernel.kallsyms][ff]\n"
                "\t 10 in+0xd\n  my file.h:3 (inlined)\n\t 10 f+0xd (/a)\n  a.c:7\n\n",
                "cpu-clock a -1/1 f;in[i];k 1 1\n");
    const struct clf_frame *inlined = frame_of(profile.stacks, 1);
    assert_string_equal(inlined->object, "/a");
    assert_string_equal(inlined->file, "my file.h");
    assert_int_equal(inlined->line, 3);
    assert_int_equal(profile.stacks->kernel_depth, 1);
    assert_string_equal(profile.events->unit, "nanoseconds");
    assert_int_equal(profile.lost, 9);

    /* A fuzzing seed for the reader of `clearfiber check`. */
    static const char fixed[] =
        "unwind: access_mem 0x7ffc1000 not inside range 0x7ffc0000-0x7ffc0800\n"
        "   12 cpu-clock: \n\tffffffff81000010 do_exit+0x1 ([kernel.kallsyms])\n"
        "\t            1136 f+0xd (/a+0x1136)\n\tffffffffffffffff [unknown] ([unknown])\n\n"
        "   12 PERF_RECORD_LOST lost 3\n   12 PERF_RECORD_COMM exec: a:12/12\n";
    keep_seed("perf_script", fixed, sizeof fixed - 1);
}

TEST(time_ranges)
{
    const struct clf_reading later = {.by_time = true, .from = 1000000000, .until = UINT64_MAX};
    options = later;
    assert_true(read_text(two_samples));
    assert_int_equal(profile.events->period, 7);
    options = (struct clf_reading){.by_time = true, .until = 1000000000};
    assert_true(read_text(two_samples));
    assert_int_equal(profile.events->period, 5);
    options = later;
    expect_refusal(read_text("a 1 e:\n" GRAPH), "no time");
    options = later;
    expect_refusal(read_text("a;b 1\n"), "no times");
}

TEST(a_cut_script_never_gives_half_a_stack)
{
    size_t size = sizeof two_samples - 1;
    for (size_t cut = size / 2 + 1; cut < size - 2; cut++) {
        assert_true(read_bytes(two_samples, cut));
        assert_string_equal(stacks(), "cycles a -1/1 main;f(int, char) 1 5\n");
        assert_non_null(profile.partial);
    }
}

TEST(folded_stacks)
{
    expect_text("folded", "[truncated];f(int, char) 2\n\nmain;step 2\t3\nmain;step 2   4.0\nx 0\n",
                "samples - -1/-1 [truncated];f(int, char) 2 2\nsamples - -1/-1 main;step 2 7 7\n");
    assert_false(clf_stack_is_cut(profile.stacks));
    expect_text("folded", "main 1.5e+03\n", "samples - -1/-1 main 1500 1500\n");
    assert_true(read_text("a;b 1\na;"));
    assert_non_null(strstr(profile.partial, "line 2"));
    expect_refusal(read_text("a;b 1\na;c\na 1\n"), "line 2");
    expect_refusal(read_text("a;b -1\n"), "not in '-1'");
    expect_refusal(read_text("a;b 99999999999999999999\n"), "2^63");
    expect_refusal(read_bytes("a;b 1\na\0 1\n", 11), "line 2: a NUL");

    uint8_t packed[256];
    size_t size = gzip("a;b 1\na;c 2\n", 12, packed, sizeof packed);
    assert_true(read_bytes(packed, size - 4));
    assert_non_null(profile.partial);
    packed[size - 6] ^= 1;
    assert_false(read_bytes(packed, size));
}

TEST(a_second_count_never_joins_a_name)
{
    expect_refusal(read_text("main;parse 30 50\nmain;draw 5 0\n"), "line 1: every stack has two");
    expect_refusal(read_text("# c\nmain;parse\t30\t50\nmain\t1.5\t2"),
                   "line 2: every stack has two");
    expect_text("folded", "main;shard 1\t50\n", "samples - -1/-1 main;shard 1 50 50\n");
    assert_true(read_text("a;b 1 2\na;c 3 4\na;d 5\n"));
    assert_non_null(strstr(profile.warnings.entries[0].key, "most stacks end in two numbers"));
}

TEST(names_that_end_in_numbers_are_read_whole)
{
    expect_text("folded", "shard 2 3\nshard 1 4\n",
                "samples - -1/-1 shard 2 3 3\nsamples - -1/-1 shard 1 4 4\n");
    assert_true(read_text("a;conn 7 1003009\na b;shard 12 2006018\n"));
    assert_int_equal(profile.events->period, 3009027);
    assert_non_null(strstr(profile.warnings.entries[0].key, "read as part of a name"));
    assert_true(read_text("\\x23a;conn 7 1003009\nA;shard 12 2006018\n"));
    assert_true(read_text("port 8080 5\n"));

    /* We sort what we write, and write no stack without weight. */
    expect_refusal(read_text("b 1 1003009\na 2 2006018\n"), "every stack has two");
    expect_refusal(read_text("a 30 0\n"), "every stack has two");
    expect_refusal(read_text("a 30 50\nb 5 5\n"), "every stack has two");
}

TEST(a_folded_name_never_passes_for_syntax)
{
    static const char *const lines[] = {"#_io;pump",       "# io;pump",   "#1",
                                        "#!/bin/sh;f",     "PERFILE2;f",  "{\"a\"};f",
                                        "<html>;f",        "BZh9;f",      "a 1 2.0: e: x;f",
                                        "heap profile:;f", "a 1 2.0: [7]"};
    for (size_t i = 0; i < CLF_COUNT_OF(lines); i++) {
        char *text = clf_format("%s 3\nmain;g 1\n", lines[i]);
        char *expected =
            clf_format("samples - -1/-1 %s 3 3\nsamples - -1/-1 main;g 1 1\n", lines[i]);
        expect_text("folded", text, expected);
        assert_int_equal(profile.warnings.count, *text == '#');
        free(expected);
        free(text);
    }
}

static bool read_repeated(const char *start, const char *part, size_t count, const char *end)
{
    size_t length = strlen(part);
    char *text = clf_resize(NULL, 1, count * length + 100), *at = stpcpy(text, start);
    for (size_t i = 0; i < count; i++)
        at = mempcpy(at, part, length);
    stpcpy(at, end);
    bool succeeded = read_text(text);
    free(text);
    return succeeded;
}

TEST(text_limits)
{
    assert_true(read_repeated("", "f;", CLF_STACK_DEPTH_MAX - 1, "g 1\n"));
    expect_refusal(read_repeated("", "f;", CLF_STACK_DEPTH_MAX, "g 1\n"), "deeper");
    assert_true(read_repeated("a 1 1.0: e:\n", "\t1 f (/a)\n", CLF_STACK_DEPTH_MAX, "\n"));
    expect_refusal(read_repeated("a 1 1.0: e:\n", "\t1 f (/a)\n", CLF_STACK_DEPTH_MAX + 1, "\n"),
                   "deeper");
    expect_refusal(read_repeated("a;", "0123456789abcdef", CLF_LINE_MAX / 16, " 1\n"), "longer");
}

TEST(foreign_files_are_named)
{
    static const char *const cases[][2] = {
        {"", "is empty"},
        {"# only\n\n", "comments"},
        {"\177ELF\2", "ELF"},
        {"<?xml version=\"1.0\"?>\n<svg>", "SVG"},
        {"{\n \"a\": 1\n}", "JSON"},
        {"heap profile: 1: 2 [3: 4] @ heapprofile\n", "heap profile"},
        {"\xff\xfe", "UTF-16"},
        {"\n\nDear reader,\nhello.\n", "text, but neither"},
        {"\1\2\3\4", "binary, but neither"},
    };
    for (size_t i = 0; i < CLF_COUNT_OF(cases); i++)
        expect_refusal(read_text(cases[i][0]), cases[i][1]);
    expect_refusal(read_bytes("m\0a\0i\0n\0;\0f\0 \0001\0\n", 18), "UTF-16");
}

TEST(gperftools_of_both_sizes)
{
    static const char maps[] = "build=/my app\n1000-2000 r-xp 00003000 08:01 7   $build\n";
    uint64_t words[] = {0, 3, 0, 100, 0, 2, 2, 0x1010, 0x1021, 1, 1, 0x9000, 0, 1, 0};
    for (size_t width = 4; width <= 8; width += 4) {
        uint8_t bytes[256];
        for (size_t i = 0; i < CLF_COUNT_OF(words); i++)
            memcpy(bytes + i * width, &words[i], width);
        size_t size = CLF_COUNT_OF(words) * width;
        memcpy(bytes + size, maps, sizeof maps);
        expect_whole(
            "gperftools", bytes, size + sizeof maps - 1,
            "cpu - -1/-1 /my app@3020;/my app@3010 2 200000\ncpu - -1/-1 @9000 1 100000\n");
        for (size_t cut = 3 * width; cut < size; cut++) {
            assert_true(read_bytes(bytes, cut));
            assert_non_null(strstr(profile.partial, "offset"));
            assert_int_equal(profile.events->samples, 2 * (cut >= 9 * width) + (cut >= 12 * width));
        }
        bytes[6 * width + 3] = 1;
        expect_refusal(read_bytes(bytes, size), "corrupt at offset");
    }
}

/* A length-delimited field whose bytes are all below 128, so each is a varint of its own. */
#define FIELD(number, ...) (number) << 3 | 2, sizeof((uint8_t[]){__VA_ARGS__}), __VA_ARGS__
#define NUMBER(number, value) (number) << 3, (value)

static size_t write_pprof(uint8_t *bytes)
{
    static const char *const strings[] = {"",       "samples", "count", "cpu",   "ns",
                                          "/a",     "abcd",    "main",  "inner", "a.c",
                                          "thread", "tid",     "label", "worker"};
    static const uint8_t messages[] = {
        FIELD(1, NUMBER(1, 1), NUMBER(2, 2)),
        FIELD(1, NUMBER(1, 3), NUMBER(2, 4)),
        FIELD(2, FIELD(1, 1, 2), FIELD(2, 3, 30), FIELD(3, NUMBER(1, 10), NUMBER(2, 13)),
              FIELD(3, NUMBER(1, 11), NUMBER(3, 42)), FIELD(3, NUMBER(1, 12), NUMBER(2, 8))),
        FIELD(2, NUMBER(1, 2), NUMBER(2, 1), NUMBER(2, 10)),
        FIELD(3, NUMBER(1, 1), NUMBER(2, 0x40), NUMBER(3, 0x70), NUMBER(4, 0x10), NUMBER(5, 5),
              NUMBER(6, 6)),
        FIELD(4, NUMBER(1, 1), NUMBER(2, 1), NUMBER(3, 0x45)),
        FIELD(4, NUMBER(1, 2), FIELD(4, NUMBER(1, 2), NUMBER(2, 9)), FIELD(4, NUMBER(1, 1))),
        FIELD(5, NUMBER(1, 1), NUMBER(2, 7)),
        FIELD(5, NUMBER(1, 2), NUMBER(2, 8), NUMBER(4, 9)),
    };
    uint8_t *at = mempcpy(bytes, messages, sizeof messages);
    for (size_t i = 0; i < CLF_COUNT_OF(strings); i++) {
        *at++ = 6 << 3 | 2;
        *at++ = (uint8_t)strlen(strings[i]);
        at = mempcpy(at, strings[i], strlen(strings[i]));
    }
    return (size_t)(at - bytes);
}

TEST(pprof_profiles)
{
    uint8_t bytes[512];
    size_t size = write_pprof(bytes);
    expect_whole("pprof", bytes, size,
                 "samples worker -1/42 main;inner[i];/a@15 3 3\n"
                 "cpu worker -1/42 main;inner[i];/a@15 3 30\n"
                 "samples - -1/-1 main;inner[i] 1 1\ncpu - -1/-1 main;inner[i] 1 10\n");
    assert_string_equal(profile.events->name, "cpu");
    assert_string_equal(frame_of(profile.stacks, 0)->build_id, "abcd");
    assert_string_equal(frame_of(profile.stacks, 1)->file, "a.c");
    assert_int_equal(frame_of(profile.stacks, 1)->line, 9);
    assert_string_equal(clf_profile_thread(&profile, profile.stacks->thread)->label, "inner");

    memcpy(bytes + size, (uint8_t[]){NUMBER(14, 1)}, 2);
    assert_true(read_bytes(bytes, size + 2));
    assert_string_equal(profile.events->name, "samples");

    for (size_t cut = 1; cut < size; cut++)
        assert_true(!read_bytes(bytes, cut) || profile.partial || profile.stack_count == 0);
    assert_true(read_bytes(bytes, size - 1));
    assert_int_equal(profile.events->period, 40);
    bytes[16] = 9; /* the first sample's leaf */
    expect_refusal(read_bytes(bytes, size), "offset 12: a sample's location is missing");
    bytes[12] = 0xff;
    expect_refusal(read_bytes(bytes, size), "corrupt");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(script_layouts),
        cmocka_unit_test(script_sources_kernel_and_records),
        cmocka_unit_test(time_ranges),
        cmocka_unit_test(a_cut_script_never_gives_half_a_stack),
        cmocka_unit_test(folded_stacks),
        cmocka_unit_test(a_second_count_never_joins_a_name),
        cmocka_unit_test(names_that_end_in_numbers_are_read_whole),
        cmocka_unit_test(a_folded_name_never_passes_for_syntax),
        cmocka_unit_test(text_limits),
        cmocka_unit_test(foreign_files_are_named),
        cmocka_unit_test(gperftools_of_both_sizes),
        cmocka_unit_test(pprof_profiles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
