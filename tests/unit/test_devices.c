#include "support/support.h"

#include <string.h>

static const char machine[] =
    "{'schema':1,'numa_nodes':[{'id':0,'package':0,'cpus':'0-7'},{'id':1,'package':1,'cpus':'1500-"
    "1503,4095'},"
    "{'id':2,'package':1,'memory_only':true}],"
    "'host_bridges':[{'label':'H0','parent':'NUMA0'},{'label':'H1','parent':'NUMA1'},{'label':'H2',"
    "'parent':'NUMA2'}],"
    "'pcie_switches':[{'label':'S','parent':'H0'}],"
    "'devices':["
    "{'kind':'nic','name':'mlx4_0','port':1,'interface':'ib0','bus_id':'05:00.0','parent':'S','up':"
    "false},"
    "{'kind':'nic','name':'mlx4_0','port':2,'bus_id':'05:00.0','parent':'S','up':true,'gb_per_s':5}"
    ","
    "{'kind':'nic','vendor_id':'17db','device_id':'0501','parent':'H0'},"
    "{'kind':'gpu','bus_id':'0000:1a:00.0','uuid':'GPU-abc1-x','parent':'S','cpus':'2-3','minor':4,"
    "'vendor_id':'10de','device_id':'2330','partitions':[{'name':'1g.10gb','uuid':'MIG-77-y'}]},"
    "{'kind':'gpu','bus_id':'10000:3b:00.0','uuid':'GPU-abc2-x','parent':'H1'},"
    "{'kind':'npu','bus_id':'0002:3b:00.0','parent':'H2'}]}";

static void devices_are_found_by_any_name(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        uint32_t device;
    } names[] = {
        {"GPU1", 1},
        {"gpu1", 1},
        {"NPU2", 2},
        {"4", 4},
        {"00000000:1A:00.0", 0},
        {"1a:00.0", 0},
        {"10000:3b:00.0", 1},
        {"GPU-abc2-x", 1},
        {"GPU-abc1", 0},
        {"MIG-77-y", 0},
        {"mlx4_0", 3},
        {"mlx4_0:2", 4},
        {"ib0", 3},
        {"05:00.0", 3},
    };
    gputopo_topology *topology = open_json(machine);
    uint32_t device;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        assert_ok(gputopo_find_device(topology, names[i].name, &device));
        assert_int_equal(device, names[i].device);
    }
    assert_fails(gputopo_find_device(topology, "GPU-abc", &device), GPUTOPO_NOT_FOUND, "fits both");
    assert_fails(gputopo_find_device(topology, "3b:00.0", &device), GPUTOPO_NOT_FOUND, "fits both");
    assert_fails(gputopo_find_device(topology, "6", &device), GPUTOPO_NOT_FOUND, "GPU0 to NIC2");
    assert_fails(gputopo_find_device(topology, "", &device), GPUTOPO_NOT_FOUND, NULL);
    assert_fails(gputopo_find_vertex(topology, "numa:7", &device), GPUTOPO_NOT_FOUND, "node 7");
    gputopo_close(topology);
}

static void masks_reach_past_1024_cpus(void **state)
{
    (void)state;
    gputopo_topology *topology = open_json(machine);
    uint64_t words[70];
    size_t count = 16;
    memset(words, 0xaa, sizeof words);
    assert_fails(gputopo_affinity_mask(topology, 1, words, &count), GPUTOPO_TOO_SMALL,
                 "64 are needed");
    assert_int_equal(count, 64);
    assert_int_equal(words[0], 0xaaaaaaaaaaaaaaaa);
    count = 70;
    assert_ok(gputopo_affinity_mask(topology, 1, words, &count));
    for (size_t i = 0; i < 70; i++)
        assert_int_equal(words[i], i == 23 ? UINT64_C(0xf) << 28 : i == 63 ? UINT64_C(1) << 63 : 0);
    gputopo_close(topology);
}

static void details_come_from_the_source_and_the_catalog(void **state)
{
    (void)state;
    gputopo_topology *topology = open_json(machine);
    gputopo_device_info info = {.size = sizeof info};
    gputopo_partition_info partition = {.size = sizeof partition};
    assert_int_equal(gputopo_accelerator_count(topology), 3);
    assert_ok(gputopo_device_get(topology, 0, &info));
    assert_string_equal(info.model, "H100 SXM5 80GB");
    assert_string_equal(info.cpu_list, "2-3");
    assert_int_equal(info.minor, 4);
    assert_ok(gputopo_partition_get(topology, 0, 0, &partition));
    assert_string_equal(partition.name, "1g.10gb");

    assert_ok(gputopo_device_get(topology, 2, &info));
    assert_null(info.model);
    assert_int_equal(info.numa_node, 1);
    assert_int_equal(info.numa_origin, GPUTOPO_ORIGIN_INFERRED);

    assert_ok(gputopo_device_get(topology, 5, &info));
    assert_int_equal(info.network, GPUTOPO_NETWORK_SLINGSHOT);
    assert_near(info.port_rate, 25e9, 1e-9);
    gputopo_close(topology);
}

static void the_nearest_nics_leave_out_those_that_are_down(void **state)
{
    (void)state;
    gputopo_topology *topology = open_json(machine);
    uint32_t nics[4];
    size_t count = 4;
    assert_ok(gputopo_nearest_nics(topology, 0, nics, &count));
    assert_int_equal(count, 1);
    assert_int_equal(nics[0], 4);
    count = 4;
    assert_ok(gputopo_nearest_nics(topology, 1, nics, &count));
    assert_int_equal(count, 2);
    assert_int_equal(nics[0], 5);
    assert_string_equal(label_of(topology, 3, 4), "PIX");
    gputopo_close(topology);
}

static void mistakes_in_a_call_are_named(void **state)
{
    (void)state;
    gputopo_topology *topology = open_system("dgx-1"), *other = topology;
    uint32_t value;
    gputopo_path path;
    double rate;
    char *text;
    size_t count = 1;
    gputopo_device_info unsized = {0};
    assert_fails(gputopo_path_type(NULL, 0, 1, &path), GPUTOPO_INVALID_ARGUMENT, "NULL");
    assert_fails(gputopo_path_type(topology, 0, 12, &path), GPUTOPO_INVALID_ARGUMENT, "index 12");
    assert_fails(gputopo_hop_count(topology, 0, 1, NULL), GPUTOPO_INVALID_ARGUMENT, "NULL");
    assert_fails(gputopo_numa_node(topology, GPUTOPO_NONE, &value), GPUTOPO_INVALID_ARGUMENT,
                 "out of range");
    assert_fails(gputopo_affinity_mask(topology, 0, NULL, &count), GPUTOPO_INVALID_ARGUMENT,
                 "NULL");
    assert_fails(gputopo_bandwidth(topology, 0, 1, 1U << 30, &rate), GPUTOPO_INVALID_ARGUMENT,
                 "flag");
    assert_fails(gputopo_export_matrix(topology, 2, &text), GPUTOPO_INVALID_ARGUMENT, "flag");
    assert_fails(gputopo_device_get(topology, 0, &unsized), GPUTOPO_INVALID_ARGUMENT, "sizeof");
    assert_ok(gputopo_find_vertex(topology, "SW0", &value));
    assert_fails(gputopo_route_bottleneck(topology, 0, value, &value), GPUTOPO_INVALID_ARGUMENT,
                 "SW0");
    assert_fails(gputopo_open_file(NULL, NULL, &other), GPUTOPO_INVALID_ARGUMENT, "NULL");
    assert_null(other);
    assert_fails(gputopo_open_buffer(NULL, 0, NULL, &other), GPUTOPO_INVALID_ARGUMENT, "NULL");
    assert_fails(gputopo_open_system("dgx-1", NULL, NULL), GPUTOPO_INVALID_ARGUMENT, "NULL");
    assert_fails(gputopo_open_system("dgx-9", NULL, &other), GPUTOPO_NOT_FOUND, "dgx-a100");
    assert_fails(gputopo_open_file("/no/such/file", NULL, &other), GPUTOPO_SYSTEM_ERROR,
                 "/no/such/file: ");
    assert_int_equal(gputopo_device_count(NULL), 0);
    assert_string_equal(gputopo_status_name(GPUTOPO_OVER_LIMIT), "over a limit");
    gputopo_close(NULL);
    gputopo_close(topology);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(devices_are_found_by_any_name),
        cmocka_unit_test(masks_reach_past_1024_cpus),
        cmocka_unit_test(details_come_from_the_source_and_the_catalog),
        cmocka_unit_test(the_nearest_nics_leave_out_those_that_are_down),
        cmocka_unit_test(mistakes_in_a_call_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
