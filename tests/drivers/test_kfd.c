#include "bus.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "source/drivers/kfd_tree.h"
#include "source/source.h"

enum {
    AMD = 0x1002,
    MI100 = 0x738c,
    MI250X = 0x7408,
    MI300X = 0x74a1,
    PCIE = 2,
    XGMI = 11,
    FIRST_GPU = 2, /* after two CPU nodes */
    MOST_NODES = 32
};

static char root[PATH_MAX / 2];
static unsigned link_counts[MOST_NODES];
static gputopo_topology *topology;

/* Makes the folders on the way. */
GT_PRINTF(1, 2)
static FILE *create(const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    size_t length = (size_t)snprintf(path, sizeof path, "%s", root);
    va_start(arguments, format);
    vsnprintf(path + length, sizeof path - length, format, arguments);
    va_end(arguments);
    for (char *slash = strchr(path + length, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    return file;
}

static int make_root(void **state)
{
    (void)state;
    snprintf(root, sizeof root, "%s/kfd-XXXXXX", STAND_IN_FOLDER);
    memset(link_counts, 0, sizeof link_counts);
    return !mkdtemp(root);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info;
    (void)kind;
    (void)walk;
    return remove(path);
}

static int remove_root(void **state)
{
    (void)state;
    gputopo_close(topology);
    topology = NULL;
    return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

/* GPUs on buses 1 and up, each of `parts` nodes. */
static void write_nodes(unsigned device_id, unsigned count, unsigned parts, bool has_own_ids)
{
    fclose(create("/dev/kfd"));
    for (unsigned node = 0; node < FIRST_GPU + count * parts; node++) {
        FILE *file = create(GT_KFD_NODES "/%u/properties", node);
        unsigned nth = node - FIRST_GPU, gpu = nth / parts;
        if (node < FIRST_GPU) {
            fputs("cpu_cores_count 8\nsimd_count 0\n", file);
        } else {
            fprintf(file,
                    "cpu_cores_count 0\nsimd_count 416\nvendor_id %u\ndevice_id %u\n"
                    "location_id %u\ndomain 0\ndrm_render_minor %u\nunique_id %llu\n",
                    AMD, device_id, (gpu + 1) << 8 | nth % parts, 128 + nth,
                    0xf00d000000000000ULL + (has_own_ids ? nth : gpu));
            fclose(create("/dev/dri/renderD%u", 128 + nth));
        }
        fclose(file);
    }
}

static void write_link(const char *kind, unsigned from, unsigned nth, struct gt_kfd_link link)
{
    FILE *file = create(GT_KFD_NODES "/%u/%s/%u/properties", from, kind, nth);
    fprintf(file,
            "type %u\nnode_from %u\nnode_to %u\nweight %u\nmin_bandwidth %u\n"
            "max_bandwidth %u\nflags %u\n",
            (unsigned)link.type, from, (unsigned)link.node_to, (unsigned)link.weight,
            (unsigned)link.min_bandwidth, (unsigned)link.max_bandwidth, (unsigned)link.flags);
    fclose(file);
}

static void write_xgmi(unsigned from, unsigned to, unsigned weight, unsigned one, unsigned count)
{
    write_link("io_links", from, link_counts[from]++,
               (struct gt_kfd_link){XGMI, to, weight, one, (uint64_t)one * count, 1});
}

static void join(unsigned a, unsigned b, unsigned weight, unsigned one, unsigned count)
{
    write_xgmi(FIRST_GPU + a, FIRST_GPU + b, weight, one, count);
    write_xgmi(FIRST_GPU + b, FIRST_GPU + a, weight, one, count);
}

static gputopo_status read_tree(struct gt_machine *machine)
{
    return gt_kfd_read(machine, root);
}

static void reopen(uint32_t device_id, uint32_t count)
{
    gputopo_close(topology);
    topology = NULL;
    topology = open_bus((struct bus){read_tree, AMD, device_id, count});
}

static void write_two_mi250x(void)
{
    write_nodes(MI250X, 4, 1, false);
    join(0, 1, 15, 50000, 4);
    join(2, 3, 15, 50000, 4);
    join(0, 2, 15, 50000, 2);
    join(1, 3, 15, 50000, 1);
    join(0, 3, 30, 0, 0);
    join(1, 2, 30, 0, 0);
}

static void dies_links_and_forwarding(void **state)
{
    (void)state;
    write_two_mi250x();
    write_xgmi(FIRST_GPU + 3, 1, 15, 50000, 1);
    reopen(MI250X, 4);
    assert_string_equal(row_of(topology, 0), "X XGMI4 XGMI2 XGMI");
    assert_string_equal(row_of(topology, 1), "XGMI4 X XGMI XGMI1");
    assert_int_equal(hops_of(topology, 0, 3), 2);
    assert_string_equal(edge_toward(topology, 3, "numa:1").name, "1 x xGMI MI250X to CPU");
    assert_string_equal(info_of(topology, 1).uuid, "GPU-f00d000000000001");
    assert_int_equal(info_of(topology, 1).minor, 129);
    assert_int_equal(info_of(topology, 1).partition_count, 0);
    assert_int_equal(info_of(topology, 1).is_accessible, GPUTOPO_ANSWER_YES);
}

static void hives_stay_apart_and_old_kernels_give_no_count(void **state)
{
    (void)state;
    write_nodes(MI100, 4, 1, false);
    join(0, 1, 15, 0, 0);
    join(2, 3, 15, 0, 0);
    for (unsigned i = 0; i < 4; i++)
        write_link("p2p_links", FIRST_GPU + i, 0,
                   (struct gt_kfd_link){PCIE, FIRST_GPU + (i ^ 2), 72, .flags = i == 1 ? 19 : 3});
    reopen(MI100, 4);
    assert_string_equal(row_of(topology, 0), "X XGMI SYS SYS");
    assert_int_equal(hops_of(topology, 2, 3), 1);
    assert_int_equal(peer_access_of(topology, 0, 2), GPUTOPO_ANSWER_YES);
    assert_int_equal(peer_access_of(topology, 1, 3), GPUTOPO_ANSWER_NO);
    assert_int_equal(peer_access_of(topology, 0, 3), GPUTOPO_ANSWER_UNKNOWN);
}

static void the_rate_is_the_catalogs_whatever_the_kernel_states(void **state)
{
    (void)state;
    write_nodes(MI300X, 3, 1, false);
    join(0, 1, 15, 50000, 1);
    join(0, 2, 15, 64000, 2);
    reopen(MI300X, 3);
    assert_string_equal(row_of(topology, 0), "X XGMI1 XGMI2");
    assert_near(edge_toward(topology, 0, "GPU1").rate, 64e9, 1e-9);
}

static void partitions_are_one_accelerator(void **state)
{
    (void)state;
    gputopo_partition_info info = {.size = sizeof info};
    for (unsigned a = 0; a < 16; a++)
        for (unsigned b = 0; b < a; b++)
            join(a, b, a / 8 == b / 8 ? 13 : 41, a / 8 == b / 8 ? 819200 : 0, 1);
    for (uint32_t on_bus = 0; on_bus <= 2; on_bus += 2) {
        write_nodes(MI300X, 2, 8, on_bus);
        reopen(MI300X, on_bus);
        assert_string_equal(row_of(topology, 0), "X XGMI");
        assert_int_equal(hops_of(topology, 0, 1), 1);
        assert_int_equal(info_of(topology, 1).partition_count, 8);
        assert_ok(gputopo_partition_get(topology, 1, 7, &info));
        assert_string_equal(info.name, "renderD143");
        assert_string_equal(info.uuid ? info.uuid : "none",
                            on_bus ? "GPU-f00d00000000000f" : "none");
    }
}

static void a_link_seen_from_one_end_does_not_count(void **state)
{
    (void)state;
    write_nodes(MI300X, 2, 1, false);
    write_xgmi(FIRST_GPU + 1, FIRST_GPU, 15, 50000, 1);
    reopen(MI300X, 2);
    assert_string_equal(row_of(topology, 0), "X SYS");
    assert_true(has_note(topology, "GPU1 reports 1 xGMI links to GPU0, which reports 0"));
}

static void gpus_outside_the_cgroup_are_not_accessible(void **state)
{
    (void)state;
    char path[PATH_MAX];
    write_two_mi250x();
    /* As the kernel's do, a folder opens and then fails to read. */
    for (unsigned node = FIRST_GPU + 1; node <= FIRST_GPU + 2; node++) {
        snprintf(path, sizeof path, "%s" GT_KFD_NODES "/%u/properties", root, node);
        assert_int_equal(remove(path) || mkdir(path, 0700), 0);
    }
    reopen(MI250X, 4);
    assert_string_equal(label_of(topology, 0, 3), "XGMI");
    assert_int_equal(info_of(topology, 1).is_accessible, GPUTOPO_ANSWER_NO);
    assert_int_equal(info_of(topology, 3).is_accessible, GPUTOPO_ANSWER_YES);
    assert_true(has_note(topology, "nodes could not be read"));

    snprintf(path, sizeof path, "%s/dev/dri/renderD131", root);
    assert_int_equal(remove(path), 0);
    reopen(MI250X, 4);
    assert_int_equal(info_of(topology, 3).is_accessible, GPUTOPO_ANSWER_NO);
}

static void nonsense_adds_no_links(void **state)
{
    (void)state;
    write_nodes(MI300X, 2, 1, false);
    write_xgmi(FIRST_GPU, 4000000000U, 15, 1, 4000000000U);
    write_xgmi(FIRST_GPU, FIRST_GPU, 15, 50000, 1);
    FILE *file = create(GT_KFD_NODES "/4/properties");
    fputs("simd_count 99999999999999999999999\nvendor_id\n\n\xff\xfe", file);
    fclose(file);
    reopen(MI300X, 2);
    assert_string_equal(row_of(topology, 0), "X SYS");
}

static void a_missing_driver_leaves_pci(void **state)
{
    (void)state;
    reopen(MI300X, 2);
    assert_true(has_note(topology, "AMD GPUs are shown by PCI alone"));
    assert_int_equal(info_of(topology, 0).is_accessible, GPUTOPO_ANSWER_UNKNOWN);
    reopen(MI300X, 0);
    assert_false(has_note(topology, "AMD"));
}

#define IN_TREE(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_TREE(dies_links_and_forwarding),
        IN_TREE(hives_stay_apart_and_old_kernels_give_no_count),
        IN_TREE(the_rate_is_the_catalogs_whatever_the_kernel_states),
        IN_TREE(partitions_are_one_accelerator),
        IN_TREE(a_link_seen_from_one_end_does_not_count),
        IN_TREE(gpus_outside_the_cgroup_are_not_accessible),
        IN_TREE(nonsense_adds_no_links),
        IN_TREE(a_missing_driver_leaves_pci),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
