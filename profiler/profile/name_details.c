/* The names come from several demanglers and from debug information, and only as text. So this
 * pairs the brackets, checks that what lies outside them could be C++ or Rust, and then descends.
 */
#include "profile/name_details.h"

#include "base/memory.h"
#include "profile/namesakes.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEPTH_MAX = 100, /* of brackets; a name with more is left alone */
    NAME_BYTES_MAX = 1 << 20,
    RUST_HASH_DIGITS = 16,
};

#define ANONYMOUS "(anonymous namespace)::"
#define HEX_DIGITS "0123456789abcdef"

struct parser {
    const char *text;
    uint32_t *closers; /* for each opening bracket, where it closes; 0 for any other byte */
    struct clf_detail *details;
    uint32_t count;
};

static inline bool starts_with(const char *text, const char *prefix)
{
    return *text == *prefix && strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The length of the first of `prefixes` that the text has, or 0. NULL ends them. */
static uint32_t prefix_length(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (starts_with(text, *prefixes))
            return (uint32_t)strlen(*prefixes);
    return 0;
}

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '$' || (c & 0x80);
}

/* The length of the identifier, or of "operator" with its sign. */
static uint32_t word_length(const char *text)
{
    static const char *const signs[] = {
        "()", "[]", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "==", "!=", "&&",
        "||", "++", "--",  "+=",  "-=",  "*=",  "/=", "%=", "^=", "&=", "|=", "<",  ">",  "+",
        "-",  "*",  "/",   "%",   "^",   "&",   "|",  "~",  "!",  "=",  ",",  NULL};
    uint32_t length = 0;
    while (is_letter(text[length]))
        length++;
    if (length != strlen("operator") || !starts_with(text, "operator"))
        return length;
    /* In debug information, operator<<int> is operator< of int. */
    if (starts_with(text + length, "<<") && is_letter(text[length + 2]))
        return length + 1;
    return length + prefix_length(text + length, signs);
}

/* An angle bracket may also be a comparison in a template's argument, or part of an arrow. */
static bool pair_brackets(const struct parser *parser, uint32_t end)
{
    const char *text = parser->text;
    uint32_t open[DEPTH_MAX], depth = 0;
    for (uint32_t at = 0; at < end; at++) {
        char c = text[at];
        if (is_letter(c)) {
            at += word_length(text + at) - 1;
        } else if (c == ')' || c == ']' || c == '}') {
            while (depth > 0 && text[open[depth - 1]] == '<')
                depth--;
            if (depth == 0 || text[open[--depth]] != (c == ')' ? '(' : c == ']' ? '[' : '{'))
                return false;
            parser->closers[open[depth]] = at;
            if (c == ')')
                at += (uint32_t)strspn(text + at + 1, "<");
        } else if (c == '(' || c == '[' || c == '{' || c == '<') {
            if (depth == DEPTH_MAX)
                return false;
            open[depth++] = at;
        } else if (c == '>' && depth > 0 && text[open[depth - 1]] == '<' && text[at - 1] != '-') {
            parser->closers[open[--depth]] = at;
        }
    }
    return depth == 0;
}

/* Where the word, the bracketed text or the single byte at `at` ends. */
static uint32_t skip(const struct parser *parser, uint32_t at)
{
    if (parser->closers[at])
        return parser->closers[at] + 1;
    return at + (is_letter(parser->text[at]) ? word_length(parser->text + at) : 1);
}

static uint32_t skip_qualifiers(const char *text, uint32_t at)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &", NULL};
    for (uint32_t length;
         (length = prefix_length(text + at, qualifiers)) && !is_letter(text[at + length]);)
        at += length;
    return at;
}

static uint32_t add(struct parser *parser, enum clf_detail_kind kind, uint32_t begin, uint32_t end)
{
    parser->details = clf_grow(parser->details, parser->count, sizeof *parser->details);
    parser->details[parser->count] =
        (struct clf_detail){.begin = begin, .end = end, .next = parser->count + 1, .kind = kind};
    return parser->count++;
}

static uint32_t inline_namespace_length(const char *text)
{
    static const char *const names[] = {"__cxx11::", "__1::", "__ndk1::", "_V2::", NULL};
    return *text == '_' ? prefix_length(text, names) : 0;
}

/* What follows "std::" and any inline namespace, or "" if the text does not begin so. */
static const char *in_std(const char *text)
{
    if (!starts_with(text, "std::"))
        return "";
    text += strlen("std::");
    return text + inline_namespace_length(text);
}

static bool is_usual_default(const char *item)
{
    static const char *const names[] = {
        "allocator<", "char_traits<", "default_delete<", "less<", "equal_to<", "hash<", NULL};
    return prefix_length(in_std(item), names) || starts_with(item, "alloc::alloc::Global");
}

/* As in core[9f3a]::ptr. */
static uint32_t crate_hash_length(const char *text)
{
    uint32_t digits = *text == '[' ? (uint32_t)strspn(text + 1, HEX_DIGITS) : 0;
    return digits > 0 && starts_with(text + 1 + digits, "]::") ? digits + 2 : 0;
}

/* The length of the namespaces or modules before a name. They are told from classes by their small
 * first letter. A lambda or a closure keeps the function that it is in. */
static uint32_t namespaces_length(const char *text)
{
    uint32_t length = 0;
    while (text[length] < 'A' || text[length] > 'Z') {
        uint32_t end = length + word_length(text + length);
        end += end > length ? crate_hash_length(text + end) : 0;
        if (end == length || !starts_with(text + end, "::") || text[end + 2] == '$' ||
            !(is_letter(text[end + 2]) || text[end + 2] == '('))
            break;
        length = end + 2;
    }
    return length;
}

/* The length of the minor detail that begins at `at`, or 0. */
static uint32_t minor_length(const struct parser *parser, uint32_t at, bool begins_inner_name)
{
    const char *text = parser->text + at;
    uint32_t length;
    switch (*text) {
    case '(':
        return starts_with(text, ANONYMOUS) ? (uint32_t)strlen(ANONYMOUS) : 0;
    case ':':
        length = (uint32_t)strlen("::h") + RUST_HASH_DIGITS;
        return starts_with(text, "::h") && strspn(text + 3, HEX_DIGITS) == RUST_HASH_DIGITS &&
                       !is_letter(text[length])
                   ? length
                   : 0;
    case '[':
        return starts_with(text, "[abi:") ? skip(parser, at) - at : crate_hash_length(text);
    case ' ':
        return text[1] == '>';
    default:
        break;
    }
    if (starts_with(text, "basic_")) { /* std::basic_string of char is std::string */
        const char *arguments = text + word_length(text);
        if (starts_with(arguments, "<char, ") &&
            starts_with(in_std(arguments + strlen("<char, ")), "char_traits<char>"))
            return (uint32_t)strlen("basic_");
    }
    length = begins_inner_name ? namespaces_length(text) : 0;
    return length ? length : inline_namespace_length(text);
}

static void parse(struct parser *parser, uint32_t at, uint32_t end, bool is_inner);

/* The detail begins at `begin`, which may be before the bracket. Returns where it ends. */
static uint32_t parse_list(struct parser *parser, uint32_t begin, uint32_t bracket)
{
    const char *text = parser->text;
    uint32_t closer = parser->closers[bracket], last = closer - (text[closer - 1] == ' ');
    bool is_call = text[bracket] == '(';
    uint32_t end = is_call ? skip_qualifiers(text, closer + 1) : closer + 1;
    uint32_t list = add(parser, is_call ? CLF_DETAIL_PARAMETERS : CLF_DETAIL_ARGUMENTS, begin, end);
    for (uint32_t from = bracket + 1, to; from < last; from = to) {
        uint32_t first = from + (uint32_t)strspn(text + from, ", ");
        for (to = first; to < last && text[to] != ',';)
            to = skip(parser, to);
        to = to < last ? to : last;
        bool is_default = !is_call && from < first && is_usual_default(text + first);
        uint32_t item = add(parser, is_default ? CLF_DETAIL_DEFAULT : CLF_DETAIL_ITEM, from, to);
        parse(parser, first, to, true);
        parser->details[item].next = parser->count;
    }
    if (last < closer)
        add(parser, CLF_DETAIL_MINOR, last, closer);
    parser->details[list].next = parser->count;
    return end;
}

/* The bracket of the list that begins at `at`, just after a name; or 0. */
static uint32_t find_list(const struct parser *parser, uint32_t at)
{
    const char *text = parser->text + at;
    if (*text == '(' || *text == '<')
        return parser->closers[at] ? at : 0;
    if (starts_with(text, " <") && text[-1] == '<') /* operator<< <char> */
        return parser->closers[at + 1] ? at + 1 : 0;
    /* Rust's f::<u8>. Its <impl T for U> and gcc's <lambda()> are scopes. */
    if (starts_with(text, "::<") && !starts_with(text, "::<impl ") &&
        !starts_with(text, "::<lambda"))
        return parser->closers[at + 2] ? at + 2 : 0;
    return 0;
}

static void parse(struct parser *parser, uint32_t at, uint32_t end, bool is_inner)
{
    const char *text = parser->text;
    for (bool follows_name = false; at < end;) {
        uint32_t length = minor_length(parser, at, is_inner && text[at - 1] != ':'), bracket;
        if (length > 0 && at + length <= end) {
            add(parser, CLF_DETAIL_MINOR, at, at + length);
            at += length;
        } else if (follows_name && (bracket = find_list(parser, at))) {
            at = parse_list(parser, at, bracket);
        } else {
            if (parser->closers[at])
                parse(parser, at + 1, parser->closers[at], true);
            /* clang's 'lambda'(int), and a conversion such as operator char*() */
            follows_name = is_letter(text[at]) || text[at] == '\'' || text[at] == '}' ||
                           (!is_inner && strchr("*&[", text[at]));
            at = skip(parser, at);
        }
    }
}

/* Other languages have a file, a signature or labels in their parentheses. */
static bool could_be_parameters(const struct parser *parser, uint32_t bracket)
{
    for (uint32_t at = bracket + 1; at < parser->closers[bracket];) {
        const char *text = parser->text + at;
        uint32_t length = prefix_length(text, (const char *const[]){"::", "...", "auto:", NULL});
        if (!length && strchr(".:;/=", *text))
            return false;
        at = length ? at + length : skip(parser, at);
    }
    return true;
}

/* A function's name is "[non-virtual thunk to ][TYPE ]NAME[@plt]". */
struct outline {
    uint32_t type, name, suffix; /* where each begins */
};

static uint32_t preamble_length(const char *text)
{
    static const char *const preambles[] = {"non-virtual thunk to ",      "virtual thunk to ",
                                            "covariant return thunk to ", "transaction clone for ",
                                            "non-transaction clone for ", "TLS init function for ",
                                            "TLS wrapper function for ",  NULL};
    return prefix_length(text, preambles);
}

/* Returns false if the name is of another language. */
static bool find_outline(const struct parser *parser, uint32_t end, struct outline *outline)
{
    const char *text = parser->text;
    bool has_parameters = false, is_operator = false, may_end = false;
    uint32_t at = outline->type = outline->name = preamble_length(text);
    for (uint32_t next; at < end; at = next) {
        char c = text[at];
        uint32_t minor = c == ':' || c == '(' ? minor_length(parser, at, false) : 0;
        if (c == '@' || (may_end && (c == '.' || c == '+' || starts_with(text + at, " [clone "))))
            break;
        next = minor ? at + minor : skip(parser, at);
        may_end = minor && c == ':';
        if (minor)
            continue;
        if (starts_with(text + at, "decltype (")) {
            next = skip(parser, next + 1);
        } else if (starts_with(text + at, "::")) {
            next++;
        } else if (c == '(') {
            if (at == 0 || (text[at - 1] == ' ' && !is_operator) ||
                !could_be_parameters(parser, at))
                return false;
            next = skip_qualifiers(text, next);
            has_parameters = may_end = true;
        } else if (c == ' ' && !is_operator) {
            outline->name = next;
            has_parameters = false;
        } else if (is_letter(c)) {
            is_operator |= starts_with(text + at, "operator") && !is_letter(text[at + 8]);
        } else if (c == '<' && at == outline->name
                       ? !starts_with(text + next, "::")
                       : !parser->closers[at] && !strchr("~*&'\" ", c)) {
            return false;
        }
    }
    outline->suffix = at < end ? at : end;
    return has_parameters || outline->name == outline->type;
}

struct clf_detail *clf_find_details(const char *name, uint32_t *count)
{
    size_t length = strlen(name);
    *count = 0;
    if (!strpbrk(name, "(<:") || length > NAME_BYTES_MAX)
        return NULL;
    uint32_t end = (uint32_t)clf_untagged_length(name);
    if (starts_with(name + end, " [clone "))
        end = (uint32_t)length;
    char *untagged = memcpy(clf_alloc(end + 1, 1), name, end);
    struct parser parser = {.text = untagged, .closers = clf_alloc(end + 1, sizeof(uint32_t))};
    struct outline outline;
    if (pair_brackets(&parser, end) && find_outline(&parser, end, &outline)) {
        if (outline.name > outline.type)
            add(&parser, CLF_DETAIL_RETURN_TYPE, outline.type, outline.name);
        parse(&parser, outline.name, outline.suffix, false);
        if (name[outline.suffix] != '@' && name[outline.suffix] != '+' && outline.suffix < end)
            add(&parser, CLF_DETAIL_MINOR, outline.suffix, end); /* of a clone */
        if (end < length)
            add(&parser, CLF_DETAIL_TAG, end, (uint32_t)length);
    }
    free(parser.closers);
    free(untagged);
    *count = parser.count;
    return parser.details;
}
