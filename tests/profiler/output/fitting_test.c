/* What a person sees first: text that fits a terminal, brief notes, and pictures that open on what
 * matters. */
#include "read_back.h"

#include "base/memory.h"
#include "output/columns.h"
#include "profile/phrase.h"
#include "profile/short_names.h"

#include <pty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define WIDE "\u8868"
#define PUT "db::(anonymous namespace)::Table<std::vector<int, std::allocator<int> > >::put"

/* In `long`, each function has a weight of its own, and several differ only in the middle. */
static const char inputs[] =
    "pad=$(printf 'Padding%.0s' $(seq 30)); wide=$(printf '" WIDE "%.0s' $(seq 100))\n"
    "cat >long <<END\n"
    "main;" PUT "(int) 101\n"
    "main;" PUT "(long) const 102\n"
    "main;a::$pad::one::$pad::run() 103\n"
    "main;a::$pad::two::$pad::run() 104\n"
    "main;a::$pad::two::$pad::go::$pad::run() 105\n"
    "main;a::$pad::two::$pad::do::$pad::run() 106\n"
    "main;${wide}a$wide 107\n"
    "main;${wide}b$wide 108\n"
    "main;$(printf '\\377%.0s' $(seq 60)) 109\n"
    "main;Row::operator|(Row const&) 110\n"
    "END\n"
    "echo \"main$(printf ';f%.0s' $(seq 450)) 1\" >tower\n"
    "sed 's/ 1$/ 100/' tower >pillar; echo 'main;work 200' | tee -a pillar >>tower\n"
    "for e in $(seq 30); do printf 'app 1/1 1.0: 1000000 %s:\\n\\t10 clock_gettime ([vdso])\\n"
    "\\t20 clock_gettime (/lib/libc.so.6)\\n\\n' $([ $e = 1 ] && echo cpu-clock || echo event_$e)\n"
    "done >events\n"
    "printf 'app 1/1 2.0: 157000000 cpu-clock:\\n\\t20 clock_gettime (/lib/libc.so.6)\\n' >>events";

static int write_inputs(void **state)
{
    (void)state;
    return shell(inputs).status;
}

/* Returns what the command shows on a terminal, for the caller to free. */
static char *on_terminal(unsigned short columns, const char *arguments)
{
    int master, slave;
    assert_int_equal(openpty(&master, &slave, NULL, NULL, &(struct winsize){24, columns, 0, 0}), 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(slave, STDOUT_FILENO);
        dup2(slave, STDERR_FILENO);
        execlp("sh", "sh", "-c", "eval clearfiber \"$0\"", arguments, NULL);
        _exit(127);
    }
    close(slave);
    enum {
        SIZE = 1 << 18
    };
    char *text = clf_alloc(SIZE, 1), *end = text, block[4096];
    for (ssize_t count; (count = read(master, block, sizeof block)) > 0;)
        for (ssize_t i = 0; i < count && end < text + SIZE - 1; i++)
            if (block[i] != '\r')
                *end++ = block[i];
    close(master);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    return text;
}

/* Knows only the characters of these tests. */
static int widest_line(const char *text)
{
    int widest = 0;
    for (int width = 0; *text; text++) {
        width += ((*text & 0xc0) != 0x80) + (strncmp(text, WIDE, strlen(WIDE)) == 0);
        width = *text == '\n' ? 0 : width;
        widest = width > widest ? width : widest;
    }
    return widest;
}

static int line_of(const char *text, const char *part)
{
    assert_contains(text, part);
    int line = 1;
    for (const char *end = strstr(text, part); text < end; text++)
        line += *text == '\n';
    return line;
}

TEST(widths_are_in_columns)
{
    assert_int_equal(clf_width_of("a" WIDE "e\u0301\U0001F600\xff"), 1 + 2 + 1 + 2 + 4);
    assert_int_equal(clf_head_that_fits(WIDE WIDE, 3), strlen(WIDE));
    assert_int_equal(clf_tail_that_fits("a\xff" WIDE, 5), strlen(WIDE));
}

TEST(text_fits_its_terminal)
{
    static const char *const commands[] = {"report long",
                                           "report long --calls main",
                                           "report pillar --tree",
                                           "report events --notes",
                                           "diff long tower",
                                           "diff events events",
                                           "report events --title \"$(cat long)\""};
    for (size_t i = 0; i < CLF_COUNT_OF(commands); i++) {
        static const unsigned short widths[] = {40, 80, 121};
        for (size_t j = 0; j < CLF_COUNT_OF(widths); j++) {
            char *text = on_terminal(widths[j], commands[i]);
            if (widest_line(text) > widths[j])
                fail_msg("%s is wider than %u:\n%s", commands[i], widths[j], text);
            free(text);
        }
        char *script = clf_format("clearfiber %s", commands[i]);
        assert_true(widest_line(output_of(script)) <= 160);
        free(script);
    }
    assert_true(widest_line(output_of("clearfiber report long")) > 150);
    assert_true(widest_line(output_of("clearfiber report long --full-names")) > 600);
}

TEST(only_people_get_short_names)
{
    output_of("echo '" PUT "(int) 1' >one");
    static const char *const short_formats[] = {"report one", "report one --format svg",
                                                "report one --format dot", "diff one one",
                                                "diff one one --format svg"};
    for (size_t i = 0; i < CLF_COUNT_OF(short_formats); i++) {
        char *script = clf_format("clearfiber %s | grep -c db::Table::put; clearfiber %s "
                                  "--full-names | grep -q 'anonymous namespace'",
                                  short_formats[i], short_formats[i]);
        assert_string_not_equal(output_of(script), "0\n");
        free(script);
    }
    assert_string_equal(
        output_of("{ for format in json folded callgrind pprof; do clearfiber report one --format "
                  "$format | gzip -dcf; done; clearfiber diff one one --format json; } | "
                  "grep -aoF '" PUT "(int)' | wc -l"),
        "5\n");
}

static void expect_chosen(const char *name, long samples)
{
    setenv("NAME", name, 1);
    char *expected = clf_format("%ld\n%ld\n", samples, samples);
    assert_string_equal(
        output_of("clearfiber report long --focus \"$NAME\" --format folded | sed 's/.* //'\n"
                  "clearfiber report long --calls \"$NAME\" | awk '/%/ { print $2; exit }'"),
        expected);
    free(expected);
}

TEST(whatever_is_shown_can_be_chosen)
{
    char *text = on_terminal(80, "report long"), *rest = text;
    int rows = 0, cut = 0;
    /* No cut tells ...::two::...::run from the two longer names, so it goes on in further lines. */
    assert_contains(text, "\n          ");
    for (char *end; (end = strstr(text, "\n          "));)
        memmove(end, end + strspn(end, "\n "), strlen(end + strspn(end, "\n ")) + 1);
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *share = strchr(line, '%'), *name;
        long samples = share ? strtol(share + 1, NULL, 10) : 0;
        if (samples == 0)
            continue;
        strtol(strchr(share + 1, '%') + 1, &name, 10);
        expect_chosen(name + 2, samples);
        rows++;
        cut += strstr(name, CLF_CUT_MARK) != NULL;
    }
    free(text);
    assert_int_equal(rows, 10);
    assert_int_equal(cut, 6);
    expect_chosen(PUT "(long) const", 102);
    assert_string_equal(output_of("clearfiber report events --thread 'a" CLF_CUT_MARK " [1]' "
                                  "--hide '/lib/" CLF_CUT_MARK ".6' --format folded"),
                        "[no frames] 157000000\nclock_gettime 1000000\n");
}

TEST(a_cut_name_does_not_reach_into_hidden_details)
{
    output_of("printf '%s\\n' 'db::Log::flush(int) 1' 'db::run<db::Log>(db::flush) 2' >hidden");
    assert_string_equal(output_of("clearfiber report hidden --format folded --ignore "
                                  "'db::" CLF_CUT_MARK "Log" CLF_CUT_MARK "flush" CLF_CUT_MARK "'"),
                        "db::run<db::Log>(db::flush) 2\n");
}

TEST(the_table_starts_on_the_first_screen)
{
    char *text = on_terminal(80, "report events");
    assert_int_equal(line_of(text, "  * Showing cpu-clock. --event chooses event_2, event_3"), 2);
    assert_int_equal(line_of(text, "--notes"), 3);
    assert_int_equal(line_of(text, "function\n"), 5);
    free(text);
    text = on_terminal(80, "diff events events");
    assert_true(line_of(text, "change ") < 16);
    free(text);
    assert_string_equal(output_of("clearfiber report events --notes | grep -c 'event chooses'"),
                        "29\n");
}

TEST(amounts_are_said_once_and_in_fitting_units)
{
    const char *text = output_of("clearfiber report events");
    assert_contains(text, "events: cpu-clock: 2 samples, 158 ms\n");
    assert_contains(text, " 1.00 ms       1  clock_gettime [vdso]\n");
    assert_contains(output_of("clearfiber report events --focus 'clock_gettime [vdso]'"),
                    "keep 1 of 2 samples");
    assert_contains(output_of("clearfiber report tower"),
                    "tower: 201 samples\n\n   self samples    total");
    static const struct {
        const char *unit;
        uint64_t period;
        const char *text;
    } cases[] = {{"count", 203, "203 samples"},
                 {"events", 203, "203 samples"},
                 {"count", 5000, "203 samples, weight 5,000"},
                 {"cycles", 5000, "203 samples, 5,000 cycles"},
                 {"nanoseconds", 203, "203 samples, 203 ns"},
                 {"nanoseconds", 999600, "203 samples, 1.00 ms"},
                 {"microseconds", 158475, "203 samples, 158 ms"},
                 {"bytes", 3 << 19, "203 samples, 1.50 MiB"}};
    for (size_t i = 0; i < CLF_COUNT_OF(cases); i++)
        assert_string_equal(
            clf_describe_total(cases[i].unit, (struct clf_weight){203, cases[i].period}).text,
            cases[i].text);
}

static long number_after(const char *text, const char *frame, const char *attribute)
{
    assert_contains(text, frame);
    return strtol(strstr(strstr(text, frame), attribute) + strlen(attribute), NULL, 10);
}

TEST(a_picture_opens_on_the_frames_that_matter)
{
    const char *svg = output_of("clearfiber report tower --format svg");
    assert_true(number_after(svg, "<svg", "height=\"") < 300);
    assert_contains(svg, "<title>443 more rows</title>");
    assert_true(number_after(svg, "<title>work", " y=\"") <
                number_after(svg, "<title>all", " y=\""));

    /* A deep stack with a third of the weight is drawn whole. */
    svg = output_of("clearfiber report pillar --format svg");
    assert_true(number_after(svg, "<svg", "height=\"") > 450 * 16L);
    assert_true(number_after(svg, "<title>work", " y=\"") < 200);
    assert_null(strstr(svg, "more rows"));
}

static void expect_colours(const char *before, const char *after, const char *colours)
{
    char *script = clf_format("printf 'a %%s\\nb %%s\\n' %s >before; printf 'a %%s\\nb %%s\\n' %s "
                              ">after; clearfiber diff before after --format svg | "
                              "sed -En 's/<g><title>[ab] .*fill=.#(......).*/\\1/p' | xargs",
                              before, after);
    assert_string_equal(output_of(script), colours);
    free(script);
}

TEST(a_picture_of_a_change_has_a_fixed_scale_and_grey_noise)
{
    const char *grey = "e4e4e4 e4e4e4 e4e4e4 e4e4e4\n";
    expect_colours("30000 30000", "30001 29999", grey);
    expect_colours("300000000 300000000", "300000001 299999999", grey); /* of unknown noise */
    expect_colours("250 250", "275 225", grey);
    expect_colours("25000 25000", "27500 22500", "ff9c9c 9cb4ff ff9c9c 9cb4ff\n");
    expect_colours("250 250", "450 50", "ff6868 6880ff ff6868 6880ff\n");
}

int run_fitting_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(widths_are_in_columns),
        cmocka_unit_test(text_fits_its_terminal),
        cmocka_unit_test(only_people_get_short_names),
        cmocka_unit_test(whatever_is_shown_can_be_chosen),
        cmocka_unit_test(a_cut_name_does_not_reach_into_hidden_details),
        cmocka_unit_test(the_table_starts_on_the_first_screen),
        cmocka_unit_test(amounts_are_said_once_and_in_fitting_units),
        cmocka_unit_test(a_picture_opens_on_the_frames_that_matter),
        cmocka_unit_test(a_picture_of_a_change_has_a_fixed_scale_and_grey_noise),
    };
    return cmocka_run_group_tests(tests, write_inputs, NULL);
}
