/* Carries out the AMX instructions that the kernels use, on a CPU that refuses them. It follows Intel's manual,
   and aborts where the processor would fault. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

static const int REGISTERS[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
static __thread union { uint8_t bytes[16][64]; int32_t sums[16][16]; } tiles[8];
static __thread int configured;
long products;

static void configure(const uint8_t *shapes) {
    for (int i = 0; i < 64; i++) { /* palette 1, and eight tiles of 16 rows of 64 bytes; all else is reserved */
        int expected = i == 0 ? 1 : i >= 16 && i < 32 && i % 2 == 0 ? 64 : i >= 48 && i < 56 ? 16 : 0;
        if (shapes[i] != expected) abort();
    }
    memset(tiles, 0, sizeof tiles);
    configured = 1;
}

static void multiply(int c, int a, int b) {
    if (a == b || a == c || b == c) abort();
    for (int m = 0; m < 16; m++)
        for (int k = 0; k < 16; k++)
            for (int n = 0; n < 64; n++)
                tiles[c].sums[m][n / 4] += tiles[a].bytes[m][4 * k + n % 4] * (int8_t)tiles[b].bytes[k][n];
    products++;
}

static void emulate(int number, siginfo_t *info, void *context) {
    greg_t *cpu = ((ucontext_t *)context)->uc_mcontext.gregs;
    uint8_t *code = (uint8_t *)cpu[REG_RIP], *next = code + 5, *address = 0;
    if (code[0] != 0xC4 || (code[1] & 31) != 2) abort();
    int operation = (code[2] & 3) << 8 | code[3], mode = code[4] >> 6, tile = code[4] >> 3 & 7, base = code[4] & 7;
    long stride = 0;
    if (mode != 3) {
        if (base == 4) {
            int index = (*next >> 3 & 7) | (code[1] & 64 ? 0 : 8);
            stride = index == 4 ? 0 : cpu[REGISTERS[index]] << (*next >> 6);
            base = *next++ & 7;
        }
        if (mode == 0 && base == 5) abort();
        address = (uint8_t *)cpu[REGISTERS[base | (code[1] & 32 ? 0 : 8)]];
        if (mode == 1) address += *(int8_t *)next++;
        if (mode == 2) address += *(int32_t *)next, next += 4;
    }
    if (operation == 0x049 && mode != 3) configure(address + stride); /* ldtilecfg */
    else if (!configured) abort();
    else if (operation == 0x049) configured = 0;                      /* tilerelease */
    else if (operation == 0x349) memset(&tiles[tile], 0, 1024);       /* tilezero */
    else if (operation == 0x15E) multiply(tile, base, ~code[2] >> 3 & 15); /* tdpbusd */
    else if (operation == 0x34B)                                      /* tileloadd */
        for (int row = 0; row < 16; row++) memcpy(tiles[tile].bytes[row], address + row * stride, 64);
    else if (operation == 0x24B)                                      /* tilestored */
        for (int row = 0; row < 16; row++) memcpy(address + row * stride, tiles[tile].bytes[row], 64);
    else abort();
    cpu[REG_RIP] = (greg_t)next;
}

void install(void) { sigaction(SIGILL, &(struct sigaction){.sa_sigaction = emulate, .sa_flags = SA_SIGINFO}, 0); }
