/* What the recorder's tests share: pieces of shell, and sums over folded stacks. */
#ifndef CLF_TEST_RECORDINGS_H
#define CLF_TEST_RECORDINGS_H

#include "profiler/support/command.h"

#define SUBJECT "$FIXTURES/record_subject "
#define RECORD "clearfiber record -o out "
#define FOLDED "clearfiber report --format folded --no-inline --no-kernel "
#define COUNTED FOLDED "--weight samples "

/* Waits for a condition, for as long as the process $! lives. */
#define UNTIL(condition) "until " condition "; do kill -0 $! || exit 99; sleep 0.05; done; "

/* Starts a scene as $subject, and waits until it is under way. */
#define START(command) "rm -rf ready go stop out; " command " & subject=$!; " UNTIL("[ -d ready ]")

/* An unfinished file can be read, so a test can wait until the recorder $! has what it needs. */
#define UNTIL_RECORDED(pattern) UNTIL(FOLDED "out 2>/dev/null | grep -q '" pattern "'")
#define STOP_BOTH "kill -INT $!; wait $!; status=$?; touch stop; wait; exit $status"

/* Runs what follows as an ordinary user. Call share_scratch first. */
#define AS_USER "$(test $(id -u) != 0 || echo setpriv --reuid 65534 --regid 65534 --clear-groups) "

/* Opens the scratch directory to all, with ./clearfiber and ./subject in it. */
void share_scratch(void);

/* Fails, and shows the script's output, unless its status is 0. */
struct outcome succeed(const char *script);

/* The weight of the folded stacks that match an extended regular expression. */
int64_t weight_of(const char *folded, const char *pattern);

/* Fails unless some stacks match `part`, and all of those match `whole`. */
void expect_stacks(const char *folded, const char *part, const char *whole);

#endif
