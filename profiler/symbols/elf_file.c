#include "symbols/elf_file.h"

#include "base/memory.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <lzma.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#ifdef CLF_HAS_LIBDEFLATE
#include <libdeflate.h>
#endif

#define EMBEDDED_MAX ((size_t)1 << 30)
#define SECTION_MAX ((uint64_t)16 << 30)

enum {
    COMPRESSED_BY_ZSTD = 2
}; /* ELFCOMPRESS_ZSTD, which older headers lack */

int clf_open_regular(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static struct clf_elf_file *if_elf(struct clf_elf_file *file)
{
    GElf_Ehdr header;
    if (file->elf && gelf_getehdr(file->elf, &header))
        return file;
    clf_elf_file_close(file);
    return NULL;
}

static void keep(struct clf_elf_file *file, void *buffer)
{
    file->buffers = clf_grow(file->buffers, file->buffer_count, sizeof buffer);
    file->buffers[file->buffer_count++] = buffer;
}

struct clf_elf_file *clf_elf_file_open(const char *path)
{
    struct clf_elf_file *file = clf_alloc(1, sizeof *file);
    elf_version(EV_CURRENT);
    file->path = clf_format("%s", path);
    file->fd = clf_open_regular(path);
    if (file->fd >= 0)
        fstat(file->fd, &file->as_opened);
    /* The mapping is private, because clf_elf_file_dwarf edits section headers. */
    file->elf = file->fd < 0 ? NULL : elf_begin(file->fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    return if_elf(file);
}

struct clf_elf_file *clf_elf_file_open_embedded(Elf *outer)
{
    GElf_Shdr header;
    struct clf_cursor packed = clf_section_bytes(clf_elf_section(outer, ".gnu_debugdata", &header));
    lzma_stream stream = LZMA_STREAM_INIT;
    if (clf_cursor_left(&packed) == 0 || lzma_stream_decoder(&stream, EMBEDDED_MAX, 0) != LZMA_OK)
        return NULL;
    stream.next_in = packed.at;
    stream.avail_in = clf_cursor_left(&packed);
    uint8_t *image = NULL;
    lzma_ret status = LZMA_OK;
    for (size_t size = 1 << 16; status == LZMA_OK && size <= EMBEDDED_MAX; size *= 2) {
        image = clf_resize(image, size, 1);
        stream.next_out = image + stream.total_out;
        stream.avail_out = size - stream.total_out;
        status = lzma_code(&stream, LZMA_FINISH);
    }
    struct clf_elf_file *file = clf_alloc(1, sizeof *file);
    file->fd = -1;
    keep(file, image);
    if (status == LZMA_STREAM_END)
        file->elf = elf_memory((char *)image, stream.total_out);
    lzma_end(&stream);
    return if_elf(file);
}

void clf_elf_file_close(struct clf_elf_file *file)
{
    if (!file)
        return;
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    if (file->fd >= 0)
        close(file->fd);
    while (file->buffer_count > 0)
        free(file->buffers[--file->buffer_count]);
    free(file->buffers);
    free(file->path);
    free(file);
}

bool clf_file_differs(const struct stat *before, const struct stat *now)
{
    return now->st_ino != before->st_ino || now->st_size != before->st_size ||
           now->st_mtim.tv_sec != before->st_mtim.tv_sec ||
           now->st_mtim.tv_nsec != before->st_mtim.tv_nsec;
}

bool clf_refuse_changed_file(const char *path, struct clf_error *error)
{
    return clf_fail(error, "missing_object", "%s changed while it was read; try again", path);
}

bool clf_elf_file_has_changed(const struct clf_elf_file *file)
{
    struct stat now;
    return file && file->fd >= 0 && fstat(file->fd, &now) == 0 &&
           clf_file_differs(&file->as_opened, &now);
}

struct clf_cursor clf_section_bytes(Elf_Scn *section)
{
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    return data && data->d_buf ? clf_cursor_over(data->d_buf, data->d_size, 0)
                               : clf_cursor_over(NULL, 0, 0);
}

static Elf_Scn *debug_section(const struct clf_elf_file *file, const char *name, GElf_Shdr *header)
{
    static const char *const prefixes[] = {".debug_", ".zdebug_"};
    for (size_t i = 0; i < CLF_COUNT_OF(prefixes); i++) {
        char full[64];
        snprintf(full, sizeof full, "%s%s", prefixes[i], name);
        Elf_Scn *section = clf_elf_section(file->elf, full, header);
        if (section && header->sh_type != SHT_NOBITS)
            return section;
    }
    return NULL;
}

bool clf_elf_file_has(const struct clf_elf_file *file, const char *name)
{
    GElf_Shdr header;
    return file && debug_section(file, name, &header);
}

struct clf_cursor clf_elf_file_debug_section(const struct clf_elf_file *file, const char *name)
{
    GElf_Shdr header;
    return clf_section_bytes(debug_section(file, name, &header));
}

static void hide(Elf_Scn *section, GElf_Shdr *header)
{
    if (!section)
        return;
    header->sh_type = SHT_NOBITS;
    gelf_update_shdr(section, header);
}

static bool can_unpack(const GElf_Chdr *packing)
{
#ifdef CLF_HAS_LIBDEFLATE
    if (packing->ch_type == ELFCOMPRESS_ZLIB)
        return true;
#endif
    return packing->ch_type == COMPRESSED_BY_ZSTD;
}

static bool unpack_bytes(const GElf_Chdr *packing, struct clf_cursor packed, void *plain)
{
    size_t size = clf_cursor_left(&packed);
#ifdef CLF_HAS_LIBDEFLATE
    if (packing->ch_type == ELFCOMPRESS_ZLIB) {
        struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
        bool is_whole =
            inflater && libdeflate_zlib_decompress(inflater, packed.at, size, plain,
                                                   packing->ch_size, NULL) == LIBDEFLATE_SUCCESS;
        libdeflate_free_decompressor(inflater);
        return is_whole;
    }
#endif
    return ZSTD_decompress(plain, packing->ch_size, packed.at, size) == packing->ch_size;
}

/* Decompresses a section, and puts the bytes where libdw will look. libelf reads zstd only from
 * 0.189, and its zlib would take half the time of a short report. It still tries whatever fails
 * here. */
static void unpack(struct clf_elf_file *file, Elf_Scn *section)
{
    GElf_Shdr header;
    GElf_Chdr packing;
    if (!gelf_getshdr(section, &header) || !gelf_getchdr(section, &packing) ||
        !can_unpack(&packing) || packing.ch_size > SECTION_MAX)
        return;
    struct clf_cursor packed = clf_section_bytes(section);
    clf_cursor_bytes(&packed, gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT));
    void *plain = malloc(packing.ch_size + 1); /* not clf_alloc: a corrupt size must not abort */
    keep(file, plain);
    clf_prefer_huge_pages(plain, packing.ch_size);
    Elf_Data *views[] = {elf_getdata(section, NULL), elf_rawdata(section, NULL)};
    if (!plain || !views[0] || !views[1] || !unpack_bytes(&packing, packed, plain))
        return;
    for (size_t i = 0; i < CLF_COUNT_OF(views); i++) {
        views[i]->d_buf = plain;
        views[i]->d_size = packing.ch_size;
    }
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section, &header);
}

Dwarf *clf_elf_file_dwarf(struct clf_elf_file *file)
{
    /* libdw decompresses every section that it knows. We never read these, and they are a third of
     * the bytes, so they are hidden from it. */
    static const char *const unused[] = {"loc",     "loclists", "macro",
                                         "macinfo", "pubnames", "aranges"};
    if (file->dwarf_tried)
        return file->dwarf;
    file->dwarf_tried = true;
    GElf_Shdr header;
    for (size_t i = 0; i < CLF_COUNT_OF(unused); i++)
        hide(debug_section(file, unused[i], &header), &header);
    /* The link is hidden too, since libdw would follow it to a dwz file of any build. */
    Elf_Scn *link = clf_elf_section(file->elf, ".gnu_debugaltlink", &header);
    clf_section_bytes(link); /* read now, so that libelf keeps the bytes for us */
    hide(link, &header);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        unpack(file, section);
    return file->dwarf = clf_dwarf_open(file->elf);
}

char *clf_build_id_hex(const void *bytes, size_t size)
{
    if (size < 2)
        return NULL;
    char *hex = clf_alloc(size + 1, 2);
    for (size_t i = 0; i < size; i++)
        snprintf(hex + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
    return hex;
}

char *clf_elf_build_id(Elf *elf)
{
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    return size > 0 ? clf_build_id_hex(bytes, (size_t)size) : NULL;
}
