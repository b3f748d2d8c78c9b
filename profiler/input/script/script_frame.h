/* A frame as `perf script` prints it, and the fields that -F may add after a sample's frames:
 *
 *     ADDRESS SYMBOL+OFFSET (OBJECT) => TARGET ABI:2 REGISTERS BRANCHES ilen: 2 insn: 01 d0
 *         DISASSEMBLY PHYSICAL_ADDRESS PAGE_SIZES IPC: 1.00 (1/1)
 *
 * These trailing fields share the line of a lone frame, and follow a call graph on a line of their
 * own. Source code, BPF output and the instructions between branches take further lines. */
#ifndef CLF_INPUT_SCRIPT_SCRIPT_FRAME_H
#define CLF_INPUT_SCRIPT_SCRIPT_FRAME_H

#include "profile/profile.h"

/* perf prints an address as "%16lx", after a blank. */
#define CLF_ADDRESS_WIDTH 17

/* Whether the line could be a frame of a call graph. */
bool clf_is_script_frame(const char *line, size_t length);

/* Whether it is a frame in perf's own columns, which no thread's name is long enough to imitate. */
bool clf_is_wide_script_frame(const char *line, size_t length);

/* Parses a frame without trailing fields, in place: its strings point into `text`. The symbol and
 * the object are NULL if absent, and the offset is the address. Unless `expects_object`, only
 * brackets that follow an offset hold an object; others are part of the symbol. */
struct clf_frame clf_parse_script_frame(char *text, bool expects_object);

/* Whether the text ends in a whole " (OBJECT)", and not in the middle of a name. */
bool clf_ends_with_object(const char *text);

/* Removes " (inlined)" from the end, and returns whether it was there. */
bool clf_strip_inlined(char *text);

/* Whether a trailing field that names itself begins at this word. */
bool clf_is_trailing_field(const char *word);

/* Whether the text holds an entry of a branch stack. */
bool clf_has_branch_flags(const char *text, size_t length);

/* Removes the trailing fields from a lone frame, or from its source line. Returns false if nothing
 * shows where they begin. */
bool clf_strip_trailing_fields(char *text);

/* Whether the line has only trailing fields. */
bool clf_is_trailing_line(const char *line);

#endif
