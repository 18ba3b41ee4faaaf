#include "cli/benchmarks.h"

#include <string.h>

#include "cli/cli.h"

static gputopo_benchmark **benchmarks;
static uint32_t benchmark_count;

const gputopo_benchmark *const *cli_open_benchmarks(size_t *count)
{
    const gputopo_topology *topology = cli_topology();
    while (cli_nth_value("--measured", (int)benchmark_count))
        benchmark_count++;
    benchmarks = cli_alloc(benchmark_count + 1, sizeof *benchmarks);
    for (uint32_t i = 0; i < benchmark_count; i++) {
        const char *path = cli_nth_value("--measured", (int)i);
        size_t size;
        const char *bytes = cli_read(path, &size);
        if (gputopo_benchmark_open(topology, bytes, size, 0, &benchmarks[i]) != GPUTOPO_OK)
            cli_fail("%s: %s", strcmp(path, "-") == 0 ? "standard input" : path,
                     gputopo_last_error());
    }
    *count = benchmark_count;
    return (const gputopo_benchmark *const *)benchmarks;
}

void cli_close_benchmarks(void)
{
    while (benchmark_count)
        gputopo_benchmark_close(benchmarks[--benchmark_count]);
}
