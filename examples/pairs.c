/* Prints how each pair of accelerators is connected, and where the first of the pair sits.
 *
 *     cc pairs.c $(pkg-config --cflags --libs gputopo) -o pairs
 *     ./pairs [FILE]
 */
#include <gputopo/gputopo.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void print_locality(const gputopo_topology *topology, uint32_t device)
{
    uint32_t node;
    if (gputopo_numa_node(topology, device, &node) == GPUTOPO_OK)
        printf("  NUMA %" PRIu32, node);

    /* The first call asks how many words the mask needs. */
    size_t count = 0;
    if (gputopo_affinity_mask(topology, device, NULL, &count) != GPUTOPO_TOO_SMALL)
        return;
    uint64_t *words = malloc(count * sizeof *words);
    if (words && gputopo_affinity_mask(topology, device, words, &count) == GPUTOPO_OK) {
        printf("  mask 0x");
        while (count--)
            printf("%016" PRIx64, words[count]);
    }
    free(words);
}

int main(int argc, char **argv)
{
    gputopo_topology *topology;
    gputopo_status status =
        argc > 1 ? gputopo_open_file(argv[1], NULL, &topology) : gputopo_open_host(NULL, &topology);
    if (status != GPUTOPO_OK) {
        fprintf(stderr, "%s\n", gputopo_last_error());
        return EXIT_FAILURE;
    }
    uint32_t count = gputopo_accelerator_count(topology);
    for (uint32_t a = 0; a < count; a++) {
        for (uint32_t b = a + 1; b < count; b++) {
            const char *path;
            uint32_t hops;
            double bandwidth;
            printf("%" PRIu32 "-%" PRIu32, a, b);
            if (gputopo_path_label(topology, a, b, &path) == GPUTOPO_OK)
                printf("  %s", path);
            if (gputopo_hop_count(topology, a, b, &hops) == GPUTOPO_OK)
                printf("  %" PRIu32 " hops", hops);
            print_locality(topology, a);
            if (gputopo_bandwidth(topology, a, b, 0, &bandwidth) == GPUTOPO_OK)
                printf("  %.1f GB/s", bandwidth / 1e9);
            printf("\n");
        }
    }
    gputopo_close(topology);
    return EXIT_SUCCESS;
}
