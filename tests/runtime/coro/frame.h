/* Marks a function whose name a test expects in a backtrace. */
#ifndef CLF_TEST_FRAME_H
#define CLF_TEST_FRAME_H

#ifdef __clang__
#define NAMED_FRAME __attribute__((noinline, disable_tail_calls))
#else
#define NAMED_FRAME __attribute__((noipa))
#endif

#endif
