/* Runs a dynamically linked x86-64 program as if the kernel had given it no vDSO. Link it statically.
 * Usage: hide_vdso PROGRAM [ARGUMENT...]
 *
 * It loads ld.so into this process and hands it our own start-up stack, less the entry that names the vDSO.
 * There is no ptrace, so it works under strace. The next exec gets a vDSO again.
 */
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define LOADER "/lib64/ld-linux-x86-64.so.2"

static char *load(const char *path)
{
    struct stat status;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || fstat(file, &status))
        err(127, "%s", path);
    char *content = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    char *image = mmap(NULL, 16 << 20, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (content == MAP_FAILED || image == MAP_FAILED)
        err(127, "mmap");

    const Elf64_Ehdr *header = (void *)content;
    const Elf64_Phdr *segments = (void *)(content + header->e_phoff);
    for (int i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD)
            memcpy(image + segments[i].p_vaddr, content + segments[i].p_offset, segments[i].p_filesz);
    return image;
}

int main(int count, char **arguments, char **environment)
{
    if (count < 2)
        errx(127, "usage: hide_vdso PROGRAM [ARGUMENT...]");
    char *loader = load(LOADER);
    const Elf64_Ehdr *header = (void *)loader;

    while (*environment)
        environment++;
    for (Elf64_auxv_t *entry = (void *)(environment + 1); entry->a_type != AT_NULL; entry++) {
        switch (entry->a_type) {
        case AT_SYSINFO_EHDR: entry->a_type = AT_IGNORE; break;
        case AT_PHDR: entry->a_un.a_val = (uint64_t)loader + header->e_phoff; break;
        case AT_PHNUM: entry->a_un.a_val = header->e_phnum; break;
        case AT_ENTRY: entry->a_un.a_val = (uint64_t)loader + header->e_entry; break;
        }
    }
    /* The argument count sits just below the arguments. */
    __asm__ volatile("mov %0, %%rsp; jmp *%1" : : "r"(arguments - 1), "r"(loader + header->e_entry) : "memory");
    __builtin_unreachable();
}
