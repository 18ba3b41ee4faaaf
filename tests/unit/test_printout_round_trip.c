/* A random machine, printed and read back, has the same matrix; and its tree gives that matrix. */
#include "support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "topology/topology.h"

enum {
    MACHINES = 300,
    CPUS_PER_NODE = 8
};

struct maker {
    uint64_t random;
    struct gt_text nodes, bridges, switches, devices, fabric;
    uint32_t bridge_count, switch_count, gpu_count, nic_count;
};

static const char *comma(const struct gt_text *list)
{
    return list->length ? "," : "";
}

static void add_device(struct maker *maker, const char *parent)
{
    bool is_nic = maker->gpu_count && random_below(&maker->random, 3) == 0;
    struct gt_text *list = &maker->devices;
    if (is_nic)
        gt_text_printf(list, "%s{'kind':'nic','name':'mlx5_%u'", comma(list), maker->nic_count++);
    else
        gt_text_printf(list, "%s{'kind':'gpu','label':'GPU%u'", comma(list), maker->gpu_count++);
    gt_text_printf(list, ",'parent':'%s'}", parent);
}

/* NOLINTNEXTLINE(misc-no-recursion): three levels at most */
static void fill(struct maker *maker, const char *parent, uint32_t levels_left)
{
    for (uint32_t ports = 1 + random_below(&maker->random, 3); ports > 0; ports--) {
        if (!levels_left || random_below(&maker->random, 3)) {
            add_device(maker, parent);
            continue;
        }
        char label[16];
        snprintf(label, sizeof label, "S%u", maker->switch_count++);
        gt_text_printf(&maker->switches, "%s{'label':'%s','parent':'%s'}", comma(&maker->switches),
                       label, parent);
        fill(maker, label, levels_left - 1);
    }
}

static void add_node(struct maker *maker, uint32_t id)
{
    gt_text_printf(&maker->nodes, "%s{'id':%u,'cpus':'%u-%u'}", comma(&maker->nodes), id,
                   id * CPUS_PER_NODE, (id + 1) * CPUS_PER_NODE - 1);
    for (uint32_t bridges = 1 + random_below(&maker->random, 2); bridges > 0; bridges--) {
        char label[16];
        snprintf(label, sizeof label, "B%u", maker->bridge_count++);
        gt_text_printf(&maker->bridges, "%s{'label':'%s','parent':'NUMA%u'}",
                       comma(&maker->bridges), label, id);
        fill(maker, label, 3);
    }
}

static void add_fabric(struct maker *maker)
{
    static const char *const fabrics[] = {"NVLink", "NVLink", "HCCS", "xGMI", "Xe Link", "ZZ"};
    const char *fabric = fabrics[random_below(&maker->random, GT_COUNT(fabrics))];
    bool is_switched = random_below(&maker->random, 2);
    struct gt_text links = {0};
    for (uint32_t a = 0; a < maker->gpu_count; a++) {
        if (is_switched)
            gt_text_printf(&links, "%s{'a':'GPU%u','b':'hub','fabric':'%s','count':12}",
                           comma(&links), a, fabric);
        for (uint32_t b = 0; !is_switched && b < a; b++)
            if (random_below(&maker->random, maker->gpu_count) < 2)
                gt_text_printf(&links, "%s{'a':'GPU%u','b':'GPU%u','fabric':'%s','count':%u}",
                               comma(&links), a, b, fabric, 1 + random_below(&maker->random, 3));
    }
    if (is_switched)
        gt_text_printf(&maker->fabric, ",'fabric_switches':[{'label':'hub','fabric':'%s'}]",
                       fabric);
    gt_text_printf(&maker->fabric, ",'fabric_links':[%s]", links.data ? links.data : "");
    gt_text_release(&links);
}

static gputopo_topology *random_machine(uint64_t seed, bool with_fabric)
{
    struct maker maker = {.random = seed};
    for (uint32_t nodes = 1 + random_below(&maker.random, 4), id = 0; nodes > 0; nodes--) {
        add_node(&maker, id);
        id += 1 + random_below(&maker.random, 2);
    }
    if (with_fabric)
        add_fabric(&maker);
    struct gt_text json = {0};
    gt_text_printf(&json,
                   "{'schema':1,'numa_nodes':[%s],'host_bridges':[%s],'pcie_switches':[%s],"
                   "'devices':[%s]%s}",
                   maker.nodes.data, maker.bridges.data,
                   maker.switches.data ? maker.switches.data : "", maker.devices.data,
                   maker.fabric.data ? maker.fabric.data : "");
    gputopo_topology *topology = open_json(json.data);
    struct gt_text *texts[] = {&json,           &maker.nodes,   &maker.bridges,
                               &maker.switches, &maker.devices, &maker.fabric};
    for (size_t i = 0; i < GT_COUNT(texts); i++)
        gt_text_release(texts[i]);
    return topology;
}

static char *matrix_of(const gputopo_topology *topology, uint32_t flags)
{
    static char *text;
    assert_ok(gputopo_export_matrix(topology, flags, &text));
    return text;
}

/* Legends may list their lines in another order. */
static void assert_same_matrix(const gputopo_topology *a, const gputopo_topology *b, uint32_t flags)
{
    char *want = matrix_of(a, flags), *got = matrix_of(b, flags);
    const char *want_names = strstr(want, "NIC Legend"), *got_names = strstr(got, "NIC Legend");
    assert_string_equal(got_names ? got_names : "", want_names ? want_names : "");
    *strstr(want, "\nLegend") = *strstr(got, "\nLegend") = 0;
    assert_string_equal(got, want);
    gputopo_text_free(want);
    gputopo_text_free(got);
}

static gputopo_topology *read_back(const gputopo_topology *topology)
{
    char *text = matrix_of(topology, 0);
    gputopo_topology *again = open_text(text);
    gputopo_text_free(text);
    return again;
}

/* The same machine without the printed cells, so that its paths come from its tree and links. */
static gputopo_topology *without_cells(const gputopo_topology *topology)
{
    gputopo_topology bare = *topology;
    bare.machine.pair_facts.count = 0;
    char *snapshot;
    assert_ok(gputopo_export_snapshot(&bare, 0, &snapshot));
    gputopo_topology *again = open_text(snapshot);
    gputopo_text_free(snapshot);
    return again;
}

static uint32_t count_switches(const gputopo_topology *topology)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < topology->vertex_count; i++)
        count += topology->vertices[i]->kind == GPUTOPO_VERTEX_PCIE_SWITCH;
    return count;
}

static void the_rebuilt_tree_gives_the_matrix_with_no_more_switches(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= MACHINES; seed++) {
        gputopo_topology *machine = random_machine(seed, false), *read = read_back(machine);
        gputopo_topology *tree = without_cells(read);
        assert_same_matrix(machine, read, 0);
        assert_same_matrix(machine, tree, 0);
        assert_true(count_switches(read) <= count_switches(machine));
        gputopo_close(tree);
        gputopo_close(read);
        gputopo_close(machine);
    }
}

static void fabrics_read_back_and_have_routes(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= MACHINES; seed++) {
        gputopo_topology *machine = random_machine(seed, true), *read = read_back(machine);
        assert_same_matrix(machine, read, 0);
        for (uint32_t a = 0; a < gputopo_device_count(read); a++)
            for (uint32_t b = 0; b < a; b++)
                assert_true(hops_of(read, a, b) > 0);
        gputopo_close(read);
        gputopo_close(machine);
    }
}

static void a_pcie_matrix_beside_it_restores_the_hidden_paths(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= MACHINES; seed++) {
        gputopo_topology *machine = random_machine(seed, true);
        char *full = matrix_of(machine, 0), *pcie = matrix_of(machine, GPUTOPO_MATRIX_PCIE);
        struct gt_text both = {0};
        if (seed % 2)
            gt_text_printf(&both, "%s\n$ nvidia-smi topo -mp\n%s", full, pcie);
        else
            gt_text_printf(&both, "$ nvidia-smi topo -mp\n%s\n%s", pcie, full);
        gputopo_topology *read = open_text(both.data), *tree = without_cells(read);
        assert_same_matrix(machine, read, 0);
        assert_same_matrix(machine, tree, GPUTOPO_MATRIX_PCIE);
        gputopo_close(tree);
        gputopo_close(read);
        gputopo_close(machine);
        gt_text_release(&both);
        gputopo_text_free(full);
        gputopo_text_free(pcie);
    }
}

static void built_in_systems_read_back_with_their_fabric_hops(void **state)
{
    (void)state;
    for (uint32_t i = 0; i < gt_system_row_count; i++) {
        gputopo_topology *system = open_system(gt_system_rows[i].name), *read = read_back(system);
        assert_same_matrix(system, read, 0);
        assert_int_equal(hops_of(read, 0, 1), hops_of(system, 0, 1));
        gputopo_close(read);
        gputopo_close(system);
    }
}

/* Wherever the text stops, the cells that come out are the machine's. */
static void a_cut_matrix_is_refused_or_right(void **state)
{
    (void)state;
    gputopo_topology *system = open_system("hgx-a100-4");
    char *text = matrix_of(system, 0);
    uint32_t refusals = 0;
    for (size_t size = 1; size < strlen(text); size++) {
        gputopo_topology *read;
        gputopo_status status = gputopo_open_buffer(text, size, NULL, &read);
        if (status != GPUTOPO_OK) {
            assert_int_equal(status, GPUTOPO_BAD_INPUT);
            refusals++;
            continue;
        }
        assert_int_equal(gputopo_device_count(read), gputopo_device_count(system));
        for (uint32_t a = 0; a < gputopo_device_count(read); a++)
            for (uint32_t b = 0; b < a; b++)
                assert_string_equal(label_of(read, a, b), label_of(system, a, b));
        gputopo_close(read);
    }
    assert_true(refusals > 0);
    gputopo_text_free(text);
    gputopo_close(system);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rebuilt_tree_gives_the_matrix_with_no_more_switches),
        cmocka_unit_test(fabrics_read_back_and_have_routes),
        cmocka_unit_test(a_pcie_matrix_beside_it_restores_the_hidden_paths),
        cmocka_unit_test(built_in_systems_read_back_with_their_fabric_hops),
        cmocka_unit_test(a_cut_matrix_is_refused_or_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
