#include "symbols/runtime.h"

#include "symbols/module.h"

#include <string.h>

/* Whether the object defines a dynamic symbol. A plugin only refers to its host's. */
static bool exports(const struct clf_object *object, const char *name)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Scn *section = clf_object_section(object, ".dynsym", &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *found = elf_strptr(object->elf, header.sh_link, symbol.st_name);
        if (symbol.st_shndx != SHN_UNDEF && found && strcmp(found, name) == 0)
            return true;
    }
    return false;
}

static bool has_section(const struct clf_object *object, const char *name)
{
    GElf_Shdr header;
    return clf_object_section(object, name, &header);
}

/* Whether one of the section's strings has `text` before its end. A string that ends there does not
 * count, or this program would recognise the texts that it seeks. */
static bool has_text(const struct clf_object *object, const char *section_name, const char *text)
{
    GElf_Shdr header;
    Elf_Scn *section = clf_object_section(object, section_name, &header);
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    if (!data || !data->d_buf)
        return false;
    size_t length = strlen(text);
    const char *at = data->d_buf, *end = at + data->d_size;
    while ((at = memmem(at, (size_t)(end - at), text, length)) && (at += length) < end)
        if (*at)
            return true;
    return false;
}

static bool is_node(const struct clf_object *object)
{
    return exports(object, "node_module_register");
}

/* Older compilers leave no comment, and Debian strips it. But the standard library's panics name
 * their source files. */
static bool is_rust(const struct clf_object *object)
{
    return has_text(object, ".comment", "rustc version") ||
           has_text(object, ".rodata", "library/core/src/");
}

static enum clf_runtime examine(const struct clf_object *object)
{
    if (has_section(object, ".go.buildinfo") || has_section(object, ".gopclntab"))
        return CLF_RUNTIME_GO;
    /* These two come before Rust, of which they may hold some. */
    if (is_node(object))
        return CLF_RUNTIME_NODE;
    if (exports(object, "PyEval_EvalCode"))
        return CLF_RUNTIME_PYTHON;
    return is_rust(object) ? CLF_RUNTIME_RUST : CLF_RUNTIME_NATIVE;
}

enum clf_runtime clf_object_runtime(struct clf_object *object)
{
    if (!object)
        return CLF_RUNTIME_NATIVE;
    if (!object->runtime_read)
        object->runtime = examine(object);
    object->runtime_read = true;
    return object->runtime;
}

enum clf_runtime clf_frame_runtime(const struct clf_frame *frame, struct clf_object *object,
                                   const struct clf_jits *jits)
{
    return frame->object && clf_jit_pid(frame->object)
               ? clf_jit_runtime(jits, frame->object, frame->symbol)
               : clf_object_runtime(object);
}

const char *clf_names_advice(const char *path, struct clf_object *object,
                             const struct clf_jits *jits)
{
    return clf_jit_pid(path) ? clf_jit_names_advice(jits, path)
                             : clf_runtime_advice(clf_object_runtime(object))->names;
}

enum clf_runtime clf_finder_jit_compiler(struct clf_finder *finder, const char *path,
                                         const char *build_id)
{
    struct clf_module *module = clf_finder_module(finder, path, build_id);
    if (clf_runtime_is_jit(module->jit_compiler))
        return module->jit_compiler;

    /* The file may never be sampled, so it is worth neither a warning nor a download. */
    struct clf_profile discarded = {0};
    struct clf_search search = *module->search;
    search.debuginfod = false;
    struct clf_module quiet = {
        .search = &search, .profile = &discarded, .path = path, .build_id = module->build_id};
    const struct clf_object *object = clf_module_object(&quiet);
    module->jit_compiler = CLF_RUNTIME_JIT;
    if (object && exports(object, "gHotSpotVMStructs"))
        module->jit_compiler = CLF_RUNTIME_JAVA_JIT;
    else if (object && is_node(object))
        module->jit_compiler = CLF_RUNTIME_NODE_JIT;
    clf_module_deinit(&quiet);
    clf_profile_deinit(&discarded);
    return module->jit_compiler;
}

static enum clf_runtime outermost_runtime(struct clf_finder *finder, const struct clf_stack *stack)
{
    const struct clf_profile *profile = clf_finder_profile(finder);
    uint32_t count;
    const uint32_t *named = clf_profile_expand(profile, &stack->frames[stack->depth - 1], &count);
    const struct clf_frame *frame = clf_profile_frame(profile, named[count - 1]);
    bool has_file = frame->object && !clf_jit_pid(frame->object);
    return clf_frame_runtime(
        frame, has_file ? clf_finder_object(finder, frame->object, frame->build_id) : NULL,
        &profile->jits);
}

void clf_find_cutting_runtimes(struct clf_finder *finder)
{
    struct clf_profile *profile = clf_finder_profile(finder);
    for (size_t i = 0; i < profile->stack_count; i++) {
        const struct clf_stack *stack = &profile->stacks[i];
        if (stack->depth > 0 &&
            (stack->verdict == CLF_CUT_NO_FRAME_POINTERS || stack->verdict == CLF_CUT_NO_CFI))
            profile->cut_in[stack->verdict][outermost_runtime(finder, stack)] += stack->samples;
    }
}
