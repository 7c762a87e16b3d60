// PROGRAM FILE: runs each case on the CPU, then its kernel from the code object FILE, and compares.
#include <fcntl.h>
#include <fenv.h>
#include <math.h>
#include <string.h>
#include <sys/types.h>

#include "../driver/launch.h"

#define global
#define local
typedef unsigned char uchar;
typedef _Float16 half;

enum { ITEMS = 256,
       MAX_CASES = 256 };

// The CPU runs first, and may change the inputs.
typedef struct {
    const char *name;
    void (*body)(Row *out, Row *in, uint lane, uint *lds);
} Case;

static Case cases[MAX_CASES];
static int case_count;

static uint random_input(void) {
    static const uint edges[] = {0, 1, ~0u, 1u << 31, 0x7fffffff, 0x7fffff, 0x7f7fffff, 0x7f800000, 0xfff00000, 0x7c007bff, 0x4f000000};
    uint any = mrand48();
    switch (lrand48() % 8) {
    case 0: return edges[any % (sizeof edges / sizeof *edges)];
    case 1: return any % 70;
    case 2: return any;
    default: return (any & 0x83ffffff) + 0x3e000000;
    }
}

static int agrees(Case tried, hsa_executable_t executable, Row *memory) {
    static Row expected[ITEMS];
    Row *out = memory, *in = out + ITEMS, **arguments = (Row **)(in + ITEMS);
    for (int item = 0; item < ITEMS; item++)
        for (int word = 0; word < WORDS; word++) in[item][word] = random_input(), out[item][word] = expected[item][word] = 0;
    for (int item = 0; item < ITEMS; item++) tried.body(expected + item - item % LANES, in + item - item % LANES, item % LANES, NULL);

    hsa_kernel_dispatch_packet_t packet = dispatch_packet(executable, tried.name, ITEMS, LANES);
    arguments[0] = out, arguments[1] = in;
    packet.kernarg_address = arguments;
    OK(hsa_signal_create(1, 0, NULL, &packet.completion_signal));
    uint64_t index = hsa_queue_add_write_index_screlease(queue, 1);
    ((hsa_kernel_dispatch_packet_t *)queue->base_address)[index % queue->size] = packet;
    hsa_signal_store_screlease(queue->doorbell_signal, index);
    while (hsa_signal_wait_scacquire(packet.completion_signal, HSA_SIGNAL_CONDITION_EQ, 0, -1, HSA_WAIT_STATE_BLOCKED) != 0) {}

    for (int item = 0; item < ITEMS; item++)
        for (int word = 0; word < WORDS; word++) {
            if (out[item][word] == expected[item][word]) continue;
            printf("%s: word %d of item %d is %#x, not %#x\n", tried.name, word, item, out[item][word], expected[item][word]);
            return 0;
        }
    return 1;
}

int main(int count, char **arguments) {
    CHECK(count == 2 && case_count > 0);
    start_runtime();
    hsa_code_object_reader_t reader;
    OK(hsa_code_object_reader_create_from_file(open(arguments[1], O_RDONLY), &reader));
    hsa_executable_t executable = load(reader);
    Row *memory;
    OK(hsa_memory_allocate(shared_region, 3 * ITEMS * sizeof(Row), (void **)&memory));
    int wrong = 0;
    for (int index = 0; index < case_count; index++) wrong += !agrees(cases[index], executable, memory);
    printf("%d cases, %d wrong\n", case_count, wrong);
    return wrong > 0;
}
