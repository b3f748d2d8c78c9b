/* What every other header shares: linkage and errors. */
#ifndef CLEARFIBER_BASE_H
#define CLEARFIBER_BASE_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Calls into the shared library skip the PLT, where the compiler can. */
#if defined(__GNUC__) && !defined(__clang__)
#define CLF__EXPORTED __attribute__((visibility("default"), noplt))
#else
#define CLF__EXPORTED __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
#define CLF_API extern "C" CLF__EXPORTED
#define CLF__CONVERT(type, value) static_cast<type>(value) /* for -Wold-style-cast */
#define CLF__REINTERPRET(type, value) reinterpret_cast<type>(value)
#else
#define CLF_API extern CLF__EXPORTED
#define CLF__CONVERT(type, value) ((type)(value))
#define CLF__REINTERPRET(type, value) ((type)(value))
#endif

/* For wrappers of calls that record their caller for dumps. They are inlined even without
 * optimisation, so that the caller recorded is the program's own function. */
#define CLF__WRAPPER static inline __attribute__((always_inline))

/* The process has as many mappings as vm.max_map_count allows. The kernel reports
 * that as ENOMEM, which hides the cure, so this borrows a code that it never uses. */
#define CLF_EMAPLIMIT ENOSR

/* Describes a failure that a clf_ function returned. The text is static. */
CLF_API const char *clf_strerror(int error);

/* The version of the library in use, as "major.minor.patch". Signal-safe. */
CLF_API const char *clf_version(void);

/* Tells the library of a C++ runtime, whose exception state each stack then keeps apart. */
CLF_API void clf__use_cxx_runtime(void *(*get_globals)(void));

#ifdef __cplusplus
/* The library cannot find a runtime that is linked statically and hidden, or is loaded later. The
 * references are weak, so that including this header links neither. */
static void *clf__cxa_get_globals() __attribute__((weakref("__cxa_get_globals")));
static void clf__use_cxx_runtime_if_linked(void *(*)())
    __attribute__((weakref("clf__use_cxx_runtime")));

static __attribute__((constructor)) void clf__announce_cxx_runtime()
{
    if (clf__cxa_get_globals && clf__use_cxx_runtime_if_linked)
        clf__use_cxx_runtime_if_linked(clf__cxa_get_globals);
}
#endif

#endif
