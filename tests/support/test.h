/* cmocka, with the headers that it expects first. */
#ifndef CLF_TEST_H
#define CLF_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#include <cmocka.h>
#ifdef __cplusplus
}
#endif

/* The exit status of a test program that cannot run here. */
#define TEST_SKIPPED 77

/* Defines a test that needs no fixture. */
#define TEST(name) static void name(void **state __attribute__((unused)))

#endif
