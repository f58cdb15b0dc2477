#define _GNU_SOURCE
#include "code.h"
#include "calls.h"
#include "steps.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum { WRAPPER = 0x466243B1, FAT_BINARY = (int)0xBA55ED50, MOST_TEXTURES = 1 << 12 };
enum { HOST_MEMORY_DATA = 2, HOST_MEMORY_SIZE = 3 }; // in the table of TensorRT's IHostMemory

static Code *_Atomic codes; // newest first
static _Atomic uint64_t textures[MOST_TEXTURES], texture_count;
static atomic_bool has_seen_an_engine;

static void add(Code given) {
    Code *code = malloc(sizeof *code);
    if (!code)
        return free(given.copy);
    drop_code(given.owner); // a context takes its modules with it, and nothing tells us of an engine's end
    *code = given;
    code->next = codes;
    while (!atomic_compare_exchange_weak(&codes, &code->next, code)) {
    }
}

static Code copied(Code code) {
    code.copy = code.bytes ? malloc(code.size) : NULL;
    code.bytes = code.copy ? memcpy(code.copy, code.bytes, code.size) : NULL;
    return code;
}

static size_t size_of(const char *image) {
    if (!strncmp(image, (const char *)&(int){FAT_BINARY}, sizeof(int))) {
        struct {
            uint32_t magic;
            uint16_t version, own_size;
            uint64_t size;
        } header;
        memcpy(&header, image, sizeof header);
        return header.own_size + header.size;
    }
    if (strncmp(image, ELFMAG, SELFMAG))
        return strlen(image); // PTX
    Elf64_Ehdr elf;
    memcpy(&elf, image, sizeof elf);
    size_t sections = elf.e_shoff + (size_t)elf.e_shnum * elf.e_shentsize;
    size_t segments = elf.e_phoff + (size_t)elf.e_phnum * elf.e_phentsize;
    return sections > segments ? sections : segments;
}

void keep_image(Handle owner, const char *image, bool is_a_library) {
    if (!capture_request)
        return;
    if (!strncmp(image, (const char *)&(int){WRAPPER}, sizeof(int)))
        image = ((const char *const *)image)[1];
    Code code = {.owner = owner, .kind = is_a_library, .bytes = image, .size = size_of(image)};
    add(dladdr(image, &(Dl_info){0}) ? code : copied(code));
}

void keep_file(Handle owner, const char *path, bool is_a_library) {
    FILE *file = capture_request ? fopen(path, "rbe") : NULL;
    if (!file)
        return;
    long size = fseek(file, 0, SEEK_END) ? 0 : ftell(file);
    char *copy = size > 0 ? malloc(size) : NULL;
    rewind(file);
    if (copy)
        add((Code){NULL, owner, is_a_library, copy, fread(copy, 1, size, file), copy});
    fclose(file);
}

void keep_engine(Handle engine, const char *bytes, size_t size) {
    if (!capture_request)
        return;
    has_seen_an_engine = true;
    add(copied((Code){.owner = engine, .kind = OF_AN_ENGINE, .bytes = bytes, .size = size}));
}

bool has_engines(void) {
    return has_seen_an_engine;
}

void drop_code(Handle owner) {
    for (Code *code = codes; code && owner; code = code->next)
        if (code->owner == owner && atomic_exchange(&code->owner, NULL))
            free(code->copy);
}

static const Code *code_of(Handle owner) {
    const Code *code = owner ? codes : NULL;
    while (code && code->owner != owner)
        code = code->next;
    return code;
}

static bool holds(const Code *code, Handle function, const char *name) {
    Handle found = NULL;
    if (!code->owner || code->kind == OF_AN_ENGINE)
        return false;
    if (code->kind == OF_A_MODULE)
        return !DRIVER(cuModuleGetFunction, &found, code->owner, name) && found == function;
    return !DRIVER(cuLibraryGetKernel, &found, code->owner, name) &&
           (found == function || (!DRIVER(cuKernelGetFunction, &found, found) && found == function));
}

const Code *code_of_kernel(Handle function, const char *name, Handle *module) {
    Handle owner = NULL;
    if (DRIVER(cuFuncGetModule, &owner, function))
        DRIVER(cuKernelGetLibrary, &owner, function);
    const Code *code = code_of(owner);
    // A library's function belongs to a module that the program never saw.
    for (const Code *each = codes; each && !code; each = each->next)
        code = holds(each, function, name) ? each : NULL;
    *module = code ? code->owner : NULL;
    if (code && code->kind == OF_A_LIBRARY && DRIVER(cuLibraryGetModule, module, code->owner))
        *module = NULL;
    return code;
}

static void *call(void *object, int slot) {
    return ((void *(*)(void *))(*(void ***)object)[slot])(object);
}

const Code *code_of_engine(Handle engine, const Release *release) {
    const Code *code = code_of(engine);
    if (code && code->bytes)
        return code;
    void *saved = call(engine, release->engine.creates[0] - 1); // serialize(), in every release
    if (!saved)
        return NULL;
    add((Code){.owner = engine,
               .kind = OF_AN_ENGINE,
               .bytes = call(behind(saved), HOST_MEMORY_DATA),
               .size = (size_t)call(behind(saved), HOST_MEMORY_SIZE)});
    return code_of(engine);
}

void keep_texture(uint64_t texture) {
    if (capture_request)
        textures[texture_count++ % MOST_TEXTURES] = texture;
}

void put_textures(FILE *file) {
    fputs(",\"textures\":[", file);
    for (uint64_t index = 0; index < texture_count && index < MOST_TEXTURES; index++)
        fprintf(file, "%s%zu", index ? "," : "", (size_t)textures[index]);
    fputc(']', file);
}
