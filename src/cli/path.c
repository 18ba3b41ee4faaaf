#include "cli/cli.h"

static gputopo_edge_info edge_info(uint32_t edge)
{
    gputopo_edge_info info = {.size = sizeof info};
    cli_check(gputopo_edge_get(cli_topology(), edge, &info));
    return info;
}

static int run(void)
{
    if (cli_source_is_cluster())
        return cli_cluster_path();
    const gputopo_topology *topology = cli_topology();
    uint32_t from = cli_device(cli_operands()[0]), to = cli_device(cli_operands()[1]), hops,
             slowest;
    const char *label;
    double bandwidth;
    size_t length = gputopo_edge_count(topology);
    uint32_t *edges = cli_alloc(length, sizeof *edges);
    cli_check(gputopo_path_label(topology, from, to, &label));
    cli_check(gputopo_route(topology, from, to, edges, &length));
    if (!cli_known(gputopo_hop_count(topology, from, to, &hops)))
        hops = GPUTOPO_NONE;
    if (!cli_known(gputopo_bandwidth(topology, from, to, 0, &bandwidth)))
        bandwidth = 0;
    if (!cli_known(gputopo_route_bottleneck(topology, from, to, &slowest)))
        slowest = GPUTOPO_NONE;

    cJSON *route = NULL;
    if (cli_wants_json()) {
        cli_json_string(cli_json(), "type", label);
        cli_json_id(cli_json(), "hops", hops);
        cli_json_figure(cli_json(), "gb_per_s", bandwidth / 1e9);
        cli_json_string(cli_json(), "bottleneck",
                        slowest == GPUTOPO_NONE ? NULL : edge_info(slowest).name);
        route = cli_json_array(cli_json(), "route");
    } else {
        cli_print("%s to %s: %s, %.1f GB/s\n", cli_vertex_label(from), cli_vertex_label(to), label,
                  bandwidth / 1e9);
    }
    for (size_t i = 0; i < length; i++) {
        gputopo_edge_info edge = edge_info(edges[i]);
        uint32_t next = edge.a == from ? edge.b : edge.a;
        if (route) {
            cJSON *hop = cli_json_object(route, NULL);
            cli_json_string(hop, "from", cli_vertex_label(from));
            cli_json_string(hop, "to", cli_vertex_label(next));
            cli_json_string(hop, "link", edge.name);
            cli_json_figure(hop, "gb_per_s", edge.rate / 1e9);
        } else {
            cli_print("  %s -> %s: %s%s\n", cli_vertex_label(from), cli_vertex_label(next),
                      edge.name, edges[i] == slowest ? " (the bottleneck)" : "");
        }
        from = next;
    }
    return CLI_DONE;
}

const struct cli_command cli_path = {
    .name = "path",
    .operands = "A B",
    .summary = "the route between two devices, hop by hop, and its rate",
    .examples = "  gputopo path GPU0 GPU5 -i dgx-1\n"
                "  gputopo path 0000:07:00.0 mlx5_0\n",
    .fewest_operands = 2,
    .most_operands = 2,
    .run = run,
};
