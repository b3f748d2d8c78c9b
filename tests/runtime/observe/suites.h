/* One program runs these, since each costs a link in every build. They return their failures. */
#ifndef CLF_TEST_OBSERVE_SUITES_H
#define CLF_TEST_OBSERVE_SUITES_H

int run_control_tests(void);
int run_counters_tests(void);
int run_memory_tests(void);
int run_labels_tests(void);

#endif
