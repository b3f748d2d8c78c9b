/* `perf script` text with every field, awkward names, and perf's own messages. The lines are
 * printed with the formats that perf uses, since one machine's perf cannot produce them all. */
#include "reading.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    TID = 1,
    CPU = 2,
    DATE = 4,
    TIME = 8,
    PERIOD = 16,
    EVENT = 32,
    OFFSET = 64,
    OBJECT = 128,
    GRAPH = 256,
    USUAL = TID | TIME | PERIOD | EVENT | OFFSET | OBJECT,
};

struct sample {
    const char *thread, *symbol;
    const char *before, *after; /* other fields, on either side of the frames */
};

static const struct sample plain = {"app", "leaf", "", ""};

static void put_frame(FILE *out, unsigned fields, unsigned address, const char *symbol)
{
    fprintf(out, "%c%16x %s%s%s%s", fields & GRAPH ? '\t' : ' ', address, symbol,
            fields & OFFSET ? "+0x1a" : "", fields & OBJECT ? " (/opt/my app)" : "",
            fields & GRAPH ? "\n" : "");
}

static void put_sample(FILE *out, unsigned fields, struct sample sample, int tid)
{
    fprintf(out, fields & GRAPH ? "%s " : "%16s ", sample.thread);
    if (fields & TID)
        fprintf(out, "%5d ", tid);
    fputs(fields & CPU ? "[003] U     " : "", out);
    fputs(fields & DATE ? "2024-05-01 12:00:00.000001 " : "", out);
    if (fields & TIME)
        fprintf(out, "%12s: ", "31.000001");
    if (fields & PERIOD)
        fprintf(out, "%10d ", 1);
    fprintf(out, "%s%s%s", fields & EVENT ? "cycles: " : "", sample.before,
            fields & GRAPH ? "\n" : "");
    put_frame(out, fields, 0x401000, sample.symbol);
    if (fields & GRAPH)
        put_frame(out, fields, 0x402000, "main");
    fprintf(out, "%s\n", sample.after);
}

static void put_stack(FILE *out, unsigned fields, struct sample sample, int tid, int count)
{
    fprintf(out, "%s %s -1/%d %s%s %d %d\n", fields & EVENT ? "cycles" : "samples",
            sample.thread + strspn(sample.thread, " \t"), fields & TID ? tid : -1,
            fields & GRAPH ? "main;" : "", sample.symbol, count, count);
}

/* Reads the sample twice and a plain one twice, by turns, with either of them first. */
static void expect_read(unsigned fields, struct sample sample)
{
    struct sample other = {"other", "rest", sample.before, sample.after};
    for (int first = 0; first < 2; first++) {
        char *text, *expected;
        size_t size, expected_size;
        FILE *out = open_memstream(&text, &size);
        FILE *wanted = open_memstream(&expected, &expected_size);
        for (int i = first; i < first + 4; i++) {
            put_sample(out, fields, i % 2 ? other : sample, 4321 + i % 2);
            if (i < first + 2)
                put_stack(wanted, fields, i % 2 ? other : sample, 4321 + i % 2, 2);
        }
        fclose(out);
        fclose(wanted);
        if (first == 0 && (fields & ~(unsigned)GRAPH) == USUAL)
            keep_seed("script_text", text, size);
        if (!read_text(text) || strcmp(stacks(), expected) != 0 || profile.partial ||
            profile.warnings.count > 0)
            fail_msg("\n%s gave %s%s\n%s", text, failure.message,
                     profile.warnings.count > 0 ? "a warning" : "", stacks());
        free(text);
        free(expected);
    }
}

TEST(a_thread_may_have_any_name)
{
    static const char *const names[] = {"# io",        "#",
                                        "#1",          "# ========",
                                        "#!/bin/sh",   "1.5: x",
                                        "1.5:",        "a 1 2.0: e:",
                                        "9.000001: x", "w 1 x:",
                                        "db: writer",  "PERF_RECORD_EXI",
                                        "\t10 f (/a)", "  a.c:12",
                                        "dead beef",   "|12       x",
                                        "ilen: 2",     " ABI:2 x",
                                        "4K",          "a;b 12",
                                        "x [001] K",   "PERFILE2",
                                        "BZh9",        "{\"a\": 1}",
                                        "<html>",      "heap profile:",
                                        "a\001b",      "Warning:",
                                        "metric:",     "7/7"};
    static const unsigned layouts[] = {USUAL,         USUAL | CPU | DATE,   USUAL & ~PERIOD,
                                       USUAL & ~TIME, TID | EVENT | OBJECT, TID | TIME,
                                       TID | OBJECT};
    for (size_t i = 0; i < CLF_COUNT_OF(names); i++) {
        struct sample sample = plain;
        sample.thread = names[i];
        for (size_t j = 0; j < CLF_COUNT_OF(layouts); j++) {
            expect_read(layouts[j], sample);
            expect_read(layouts[j] | GRAPH, sample);
        }
    }
    expect_read(GRAPH | OBJECT, (struct sample){"# io", "leaf", "", ""});
}

TEST(a_function_may_have_any_name)
{
    static const char *const names[] = {
        "RegExp: (/a|b) x", "f ilen: 2 insn: 01", "a => b",        "stub 00007f0012345678",
        "f+0x1 (/a) g",     "# 1.000001: e:",     "Lfoo;::bar 12", "pool 4K",
        "f(int) (cold)"};
    for (size_t i = 0; i < CLF_COUNT_OF(names); i++) {
        struct sample sample = plain;
        sample.symbol = names[i];
        for (unsigned graph = 0; graph <= GRAPH; graph += GRAPH) {
            expect_read(USUAL | graph, sample);
            expect_read((USUAL & ~OFFSET) | graph, sample);
            expect_read((USUAL & ~OBJECT) | graph, sample);
        }
    }
    expect_read(TID | TIME | GRAPH, (struct sample){"app", "f(int) (cold)", "", ""});
}

#define REGISTERS " ABI:2    AX:0x1    IP:0x401000 "
#define PHYSICAL "       10a2b3c40"
#define BRANCHES " 0x401000/0x402000/P/-/-/12/COND  0x1/0x2/M/-/-/0/- "
#define NAMED_BRANCHES "f+0x1(/opt/my app)/g+0x0(/opt/my app)/P/-/-/3/CALL "

TEST(no_field_joins_a_name)
{
    static const char *const after[] = {
        " ilen: 2 insn: 01 d0",
        " insn: 48 01 c8",
        " ilen: 0",
        "\t\tcallq 0x10(%rax)",
        REGISTERS,
        REGISTERS PHYSICAL,
        BRANCHES,
        " 0x401000(/opt/my app)/0x402000(/opt/my app)/P/-/-/12/COND ",
        " 0x401000 (/opt/my app)/0x402000 (/opt/my app)/P/X/A/12/COND/- ",
        PHYSICAL,
        "               0 N/A",
        " 4K",
        PHYSICAL " 2M 4K",
        " \t IPC: 1.25 (10/8) ",
        " =>           403000 target+0x0 (/opt/my app)",
        REGISTERS BRANCHES " ilen: 2 insn: 01 d0" PHYSICAL " 4K 4K \t IPC: 1.25 (10/8) ",
        "\n|12       \tsum += table[1.5:];",
        "\n\tmain+12:\n\t0000000000402000\tinsn: 01 d0 \t# PRED 3 cycles\n"
        "\t0000000000401000\tinsn: 90 \n\t... not reaching sample ...\n",
        "\n      BPF output: 0000: 41 42 00 00 00 00 00 00  AB......\n"
        "                  0008: 00 00 00 00              ....\n      BPF string: \"AB\"\n",
    };
    static const char *const before[] = {"", "    7ffc12345678", "  call                  ",
                                         "        68100142 |OP LOAD|LVL L1 hit              31"};
    static const unsigned layouts[] = {
        USUAL, USUAL & ~OFFSET, USUAL & ~OBJECT, USUAL & ~TIME, TID | TIME, TID | EVENT, TID};
    for (size_t i = 0; i < CLF_COUNT_OF(after); i++) {
        for (size_t j = 0; j < CLF_COUNT_OF(layouts); j++) {
            struct sample sample = {"app", "f(int)", "", after[i]};
            if (layouts[j] == USUAL)
                sample.before = before[i % CLF_COUNT_OF(before)];
            expect_read(layouts[j], sample);
            expect_read(layouts[j] | GRAPH, sample);
        }
    }
    expect_read(USUAL, (struct sample){"app", "leaf", "", NAMED_BRANCHES});
    expect_read(USUAL | GRAPH, (struct sample){"app", "leaf", "", NAMED_BRANCHES});
    expect_read(
        USUAL,
        (struct sample){"app", "leaf", "",
                        "\n             app  4321    31.000001: \tmetric:  1.20  insn per cycle"});
    expect_refusal(read_text("a 1 1.0: e:            401000 leaff/g/P/-/-/3/CALL\n"), "brstacksym");
}

TEST(trailing_fields_follow_a_source_line)
{
    assert_true(
        read_text("a 1 1.0: e:            401000 f+0x1 (/a)\n  a.c:7 ilen: 2 insn: 01 d0\n"));
    assert_string_equal(frame_of(profile.stacks, 0)->file, "a.c");
    assert_int_equal(frame_of(profile.stacks, 0)->line, 7);
}

TEST(messages_of_perf_are_skipped_and_counted)
{
    static const char messages[] = " instruction trace error type 1 time 31.000000100 cpu 0 pid 7 "
                                   "tid 7 ip 0 code 8: Lost data\n"
                                   "Warning:\nProcessed 120 events and lost 2 chunks!\n"
                                   "Failed to open /opt/lib 2: continuing without symbols\n";
    static const unsigned layouts[] = {USUAL, USUAL & ~TIME, TID | OBJECT};
    for (size_t i = 0; i < 2 * CLF_COUNT_OF(layouts); i++) {
        unsigned fields = layouts[i / 2] | (i % 2 ? GRAPH : 0);
        char *text;
        size_t size;
        FILE *out = open_memstream(&text, &size);
        for (int sample = 0; sample < 6; sample++) {
            fputs(sample % 3 ? "" : messages, out);
            put_sample(out, fields, plain, 7);
        }
        fclose(out);
        assert_true(read_text(text));
        assert_int_equal(profile.event_count, 1);
        assert_int_equal(profile.stack_count, 1);
        assert_int_equal(profile.events->samples, 6);
        assert_non_null(strstr(profile.warnings.entries[0].key,
                               "line 1: not understood, and skipped (8 in all)"));
        free(text);
    }
}

TEST(a_broken_line_invents_no_frame)
{
    assert_true(read_text("a 1 1.0: e:\n\t          401000 scWarning: x\nan+0x1 (/a)\n"
                          "\t          402000 main+0x1 (/a)\n\n"
                          "\t1 f (/a)\nb 2 2.0: e:\n\t          402000 main+0x1 (/a)\n\n"
                          "#c 3 3.0: e:\n#\t          402000 main+0x1 (/a)\n#\n"));
    assert_string_equal(stacks(), "e a -1/1 main;[unknown] 1 1\ne b -1/2 main 1 1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_may_have_any_name),
        cmocka_unit_test(a_function_may_have_any_name),
        cmocka_unit_test(no_field_joins_a_name),
        cmocka_unit_test(trailing_fields_follow_a_source_line),
        cmocka_unit_test(messages_of_perf_are_skipped_and_counted),
        cmocka_unit_test(a_broken_line_invents_no_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
