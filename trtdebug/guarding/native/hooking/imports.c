#define _GNU_SOURCE
#include "imports.h"
#include "intercept.h"

#include <string.h>

typedef struct {
    const ElfW(Rela) * next, *end;
} References;

typedef struct {
    const ElfW(Sym) * symbols;
    const char *names;
    References calls, pointers;
} Imports;

static Imports imports_of(uintptr_t base, const ElfW(Dyn) * section) {
    uintptr_t tables[DT_NUM] = {0}, own_pointers = 0; // which point into the library itself, and come first
    for (const ElfW(Dyn) *entry = section; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag < DT_NUM)
            tables[entry->d_tag] = entry->d_un.d_ptr;
        else if (entry->d_tag == DT_RELACOUNT)
            own_pointers = entry->d_un.d_val;
    uintptr_t shift = tables[DT_SYMTAB] < base ? base : 0; // a section that is read-only holds offsets
    uintptr_t calls = shift + tables[DT_JMPREL], pointers = shift + tables[DT_RELA];
    return (Imports){
        (void *)(shift + tables[DT_SYMTAB]),
        (void *)(shift + tables[DT_STRTAB]),
        {(void *)calls, (void *)(calls + tables[DT_PLTRELSZ])},
        {(void *)(pointers + own_pointers * sizeof(ElfW(Rela))), (void *)(pointers + tables[DT_RELASZ])}};
}

__attribute__((no_sanitize("thread"))) static void redirect_each(const struct dl_phdr_info *library,
                                                                 const Imports *imports, References list,
                                                                 Replacement *replacement_for) {
    for (; list.next < list.end; list.next++) {
        const ElfW(Sym) *wanted = &imports->symbols[ELF64_R_SYM(list.next->r_info)];
        void **reference = (void **)(library->dlpi_addr + list.next->r_offset);
        bool is_imported = wanted->st_shndx == SHN_UNDEF && !list.next->r_addend;
        void *ours = is_imported ? replacement_for(library, imports->names + wanted->st_name) : NULL;
        if (ours && *reference && *reference != ours)
            overwrite(reference, ours);
    }
}

void redirect_imports(const struct dl_phdr_info *library, Replacement *replacement_for) {
    for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++)
        if (part->p_type == PT_DYNAMIC) {
            Imports imports = imports_of(library->dlpi_addr, (void *)(library->dlpi_addr + part->p_vaddr));
            redirect_each(library, &imports, imports.calls, replacement_for);
            redirect_each(library, &imports, imports.pointers, replacement_for);
        }
}

bool holds(const struct dl_phdr_info *library, uintptr_t address) {
    for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && address - library->dlpi_addr - part->p_vaddr < part->p_memsz)
            return true;
    return false;
}

bool is_the_driver(const struct dl_phdr_info *library) {
    return strstr(library->dlpi_name, "/libcuda.so");
}
