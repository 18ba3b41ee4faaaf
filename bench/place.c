/* Selecting, starting a rank, and the memory of a large machine.
 *
 *     bench-place GPUTOPO
 */
#include <fcntl.h>
#include <malloc.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "measure.h"

enum {
    MOST_ACCELERATORS = 16,
    /* Of the 65,535 free sets of 16 accelerators, about this many are tried. */
    FREE_SETS = 1024
};

static double time_selection(const gputopo_topology *topology, uint32_t free_set, uint32_t count)
{
    uint32_t devices[MOST_ACCELERATORS];
    gputopo_select_request request = {
        .size = sizeof request, .free_devices = devices, .count = count};
    for (uint32_t i = 0; i < MOST_ACCELERATORS; i++)
        if (free_set >> i & 1)
            devices[request.free_count++] = i;
    double best = INFINITY;
    for (int run = 0; run < 3; run++) {
        gputopo_selection *selection;
        double start = now();
        check(gputopo_select(topology, &request, &selection));
        gputopo_selection_close(selection);
        best = fmin(best, now() - start);
    }
    return best;
}

static void measure_selection(void)
{
    printf("Selecting: the slowest of every count, over free sets\n");
    for (uint32_t system = 0; system < gputopo_system_count(); system++) {
        const char *name;
        char line[64];
        gputopo_topology *topology;
        check(gputopo_system_get(system, &name, NULL));
        check(gputopo_open_system(name, NULL, &topology));
        int32_t all = (1 << gputopo_accelerator_count(topology)) - 1;
        double slowest = 0;
        for (int32_t free_set = all; free_set > 0; free_set -= all / FREE_SETS | 1)
            for (int count = __builtin_popcount((uint32_t)free_set); count; count--)
                slowest =
                    fmax(slowest, time_selection(topology, (uint32_t)free_set, (uint32_t)count));
        snprintf(line, sizeof line, "  %s", name);
        report(line, slowest * 1e3, "ms", 1);
        gputopo_close(topology);
    }
}

static void spawn(const void *argument)
{
    char *const *words = argument;
    posix_spawn_file_actions_t actions;
    pid_t child;
    int status = 1;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    require(posix_spawnp(&child, words[0], &actions, NULL, words, environ) == 0 &&
                waitpid(child, &status, 0) == child && status == 0,
            words[0]);
    posix_spawn_file_actions_destroy(&actions);
}

/* A switch for each accelerator and NIC, and a fabric switch, on whatever CPUs this machine has. */
static char *write_machine(uint32_t pairs, size_t *size)
{
    char *text;
    FILE *out = open_memstream(&text, size);
    require(out, "open_memstream");
    fprintf(out,
            "{\"schema\":1,\"numa_nodes\":[{\"id\":0,\"cpus\":\"0-%ld\"}],\"host_bridges\":[{"
            "\"label\":\"HB\"}],"
            "\"fabric_switches\":[{\"label\":\"F\",\"fabric\":\"NVLink\"}],\"pcie_switches\":[",
            sysconf(_SC_NPROCESSORS_ONLN) - 1);
    for (uint32_t i = 0; i < pairs; i++)
        fprintf(out, "%s{\"label\":\"S%u\",\"parent\":\"HB\"}", i ? "," : "", i);
    fprintf(out, "],\"devices\":[");
    for (uint32_t i = 0; i < pairs; i++)
        fprintf(out,
                "%s{\"label\":\"G%u\",\"kind\":\"gpu\",\"model\":\"B200\",\"parent\":\"S%u\"},"
                "{\"kind\":\"nic\",\"name\":\"mlx5_%u\",\"network\":\"infiniband\",\"gb_per_s\":50,"
                "\"parent\":\"S%u\"}",
                i ? "," : "", i, i, i, i);
    fprintf(out, "],\"fabric_links\":[");
    for (uint32_t i = 0; i < pairs; i++)
        fprintf(out, "%s{\"a\":\"G%u\",\"b\":\"F\",\"fabric\":\"NVLink\",\"count\":18}",
                i ? "," : "", i);
    require(fputs("]}", out) >= 0 && fclose(out) == 0, "open_memstream");
    return text;
}

static void measure_run(char *gputopo)
{
    char snapshot[] = "/tmp/gputopo-bench-XXXXXX";
    size_t size;
    char *text = write_machine(8, &size);
    int file = mkstemp(snapshot);
    require(file >= 0 && write(file, text, size) == (ssize_t)size && close(file) == 0, snapshot);
    free(text);
    double plain = best_time(spawn, (char *[]){"true", NULL});
    double wrapped =
        best_time(spawn, (char *[]){gputopo, "run", "-i", snapshot, "--", "true", NULL});
    report("gputopo run -i SNAPSHOT -- true, over true", (wrapped - plain) * 1e3, "ms", 5);
    unlink(snapshot);
}

static double heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
}

static double bytes_held(uint32_t pairs, double *seconds)
{
    size_t size;
    gputopo_topology *topology;
    char *text = write_machine(pairs, &size);
    double before = heap_bytes(), start = now();
    check(gputopo_open_buffer(text, size, NULL, &topology));
    *seconds = now() - start;
    double held = heap_bytes() - before;
    gputopo_close(topology);
    free(text);
    return held;
}

int main(int argc, char **argv)
{
    double small_time, large_time;
    if (argc != 2) {
        fprintf(stderr, "usage: %s GPUTOPO\n", argv[0]);
        return 2;
    }
    measure_selection();
    measure_run(argv[1]);
    double small = bytes_held(64, &small_time), large = bytes_held(640, &large_time);
    report("64 accelerators and 64 NICs", small / 1e6, "MB", 2);
    /* The pair table grows a hundredfold. */
    report("  ten times the devices: memory", large / small, "x", 100);
    report("  ten times the devices: time to open", large_time / small_time, "x", 100);
    return exit_status();
}
