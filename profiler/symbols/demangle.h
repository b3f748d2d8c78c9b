/* Turns a function's symbol into the name that the programmer wrote. */
#ifndef CLF_SYMBOLS_DEMANGLE_H
#define CLF_SYMBOLS_DEMANGLE_H

#include <stdbool.h>
#include <stddef.h>

bool clf_is_mangled(const char *raw);

/* The length of a name without its version (@@GLIBC_2.2.5) and clone suffixes (.part.0.cold). */
size_t clf_stem_length(const char *raw);

/* The name without those suffixes, demangled if it is C++ or Rust; for the caller to free.
 * Parameters and template arguments are kept. Return types and Rust's hashes are dropped. */
char *clf_demangle(const char *raw);

#endif
