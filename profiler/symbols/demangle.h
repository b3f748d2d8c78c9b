/* From the linker's name for a function to the programmer's. */
#ifndef CLF_SYMBOLS_DEMANGLE_H
#define CLF_SYMBOLS_DEMANGLE_H

#include <stdbool.h>
#include <stddef.h>

bool clf_is_mangled(const char *raw);

/* The length of a name without its version (@@GLIBC_2.2.5) and clone suffixes (.part.0.cold). */
size_t clf_stem_length(const char *raw);

/* The stem, demangled if it is C++ or Rust; for the caller to free. Parameters and template
 * arguments stay, and return types and Rust's hashes go. */
char *clf_demangle(const char *raw);

#endif
