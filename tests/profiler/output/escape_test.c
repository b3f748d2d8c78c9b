#include "support/test.h"

#include "base/escape.h"

#include <stdlib.h>

TEST(only_printable_utf8_survives)
{
    static const char *const cases[][2] = {
        {"caf\xc3\xa9 \xf0\x9f\xa7\xb5", "caf\xc3\xa9 \xf0\x9f\xa7\xb5"},
        {"\033[2J\n\x7f", "\\x1b[2J\\x0a\\x7f"},
        {"\xc2\x9b", "\\xc2\\x9b"},                   /* a C1 control */
        {"\xe2\x80\xa8", "\\xe2\\x80\\xa8"},          /* a line separator */
        {"\xc0\xaf", "\\xc0\\xaf"},                   /* overlong */
        {"\xed\xa0\x80", "\\xed\\xa0\\x80"},          /* a surrogate */
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"}, /* beyond Unicode */
        {"\xe2\x82", "\\xe2\\x82"},                   /* cut short */
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        char *escaped = clf_escape(cases[i][0]);
        assert_string_equal(escaped, cases[i][1]);
        free(escaped);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_printable_utf8_survives)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
