// Begins each Rust function with a breakpoint, which its first call takes away. So the memory of a process shows which
// of them have run. The C library is left alone, since parts of it run with signals blocked.

#define _GNU_SOURCE
#include <elf.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { BREAKPOINT = 0xcc, PAGE = 4096 };

// The unwinder's index of all functions. Its offsets are from its own start.
struct index {
    uint8_t encodings[4];
    int32_t frames;
    uint32_t count;
    struct { int32_t function, frame; } entries[];
};

extern Elf64_Ehdr __ehdr_start;

// The linker puts the Rust functions between these two.
__attribute__((section(".text.before_rust"))) void before_rust(void) {}
__attribute__((section(".text.after_rust"))) void after_rust(void) {}

static uint8_t *first_bytes;

static void take_away(int signal, siginfo_t *info, void *context) {
    uint8_t *function = (uint8_t *)--((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    *function = first_bytes[function - (uint8_t *)before_rust];
}

__attribute__((constructor)) static void set_breakpoints(void) {
    uint8_t *base = (uint8_t *)&__ehdr_start, *start = (uint8_t *)before_rust, *end = (uint8_t *)after_rust;
    uint8_t *page = start - (uintptr_t)start % PAGE;
    struct sigaction action = {.sa_sigaction = take_away, .sa_flags = SA_SIGINFO};
    first_bytes = malloc(end - start);
    if (!first_bytes || sigaction(SIGTRAP, &action, NULL) || mprotect(page, end - page, PROT_READ | PROT_WRITE | PROT_EXEC))
        abort();

    Elf64_Phdr *segment = (Elf64_Phdr *)(base + __ehdr_start.e_phoff);
    while (segment->p_type != PT_GNU_EH_FRAME)
        segment++;
    struct index *index = (struct index *)(base + segment->p_vaddr);
    for (uint32_t at = 0; at < index->count; at++) {
        uint8_t *function = (uint8_t *)index + index->entries[at].function;
        if (start < function && function < end) {
            first_bytes[function - start] = *function;
            *function = BREAKPOINT;
        }
    }
}
