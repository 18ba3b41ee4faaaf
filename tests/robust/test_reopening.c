/* A daemon opens and closes for months. */
#include "support/support.h"

#include <dirent.h>
#include <malloc.h>

/* A sanitizer has its own heap, which mallinfo2() does not see, and reports leaks itself. */
enum {
    ROUNDS = IS_SANITIZED ? 1000 : 100000,
    SLACK_BYTES = 16 << 10
};

static size_t heap_in_use(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static uint32_t open_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    uint32_t count = 0;
    assert_non_null(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

/* One round in a hundred takes each of the slower sources. */
static void open_and_close(uint32_t round)
{
    static const char *const paths[] = {SAMPLES "/hwloc/nvlink.xml", SAMPLES "/nccl/dump.xml",
                                        SAMPLES "/lspci/verbose.txt",
                                        SAMPLES "/printout/nvidia-smi.txt"};
    const uint32_t path_count = sizeof paths / sizeof *paths, turn = round % 100;
    gputopo_topology *topology;
    gputopo_cluster *cluster;
    if (turn == path_count) {
        assert_ok(gputopo_open_host(NULL, &topology));
    } else if (turn == path_count + 1) {
        assert_fails(gputopo_open_file(SAMPLES, NULL, &topology), GPUTOPO_SYSTEM_ERROR, "samples");
        assert_ok(gputopo_cluster_open_file(SAMPLES "/cluster/tiers.json", NULL, NULL, &cluster));
        gputopo_cluster_close(cluster);
    } else {
        assert_ok(gputopo_open_file(turn < path_count ? paths[turn]
                                                      : SAMPLES "/snapshot/two-sockets.json",
                                    NULL, &topology));
    }
    gputopo_close(topology);
}

static void memory_stays_flat_and_no_descriptor_is_left(void **state)
{
    uint32_t descriptors = open_descriptors(), round = 0;
    (void)state;
    /* The allocator and the dynamic loader fill their caches first. */
    while (round < ROUNDS / 10)
        open_and_close(round++);
    size_t warm = heap_in_use();
    while (round < ROUNDS)
        open_and_close(round++);
    print_message("heap: %zu bytes once warm, %zu after %d opens\n", warm, heap_in_use(), ROUNDS);
    assert_true(heap_in_use() <= warm + SLACK_BYTES);
    assert_int_equal(open_descriptors(), descriptors);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_stays_flat_and_no_descriptor_is_left)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
