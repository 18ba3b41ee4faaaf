#include "support/support.h"

static void a_pcie_tree_gives_every_path_type(void **state)
{
    (void)state;
    gputopo_topology *topology = open_system("pcie-8");
    assert_string_equal(label_of(topology, 0, 0), "X");
    assert_string_equal(label_of(topology, 0, 1), "PIX");
    assert_string_equal(label_of(topology, 0, 2), "PHB");
    assert_string_equal(label_of(topology, 0, 4), "SYS");
    assert_int_equal(hops_of(topology, 0, 0), 0);
    assert_int_equal(hops_of(topology, 0, 1), 2);
    assert_int_equal(hops_of(topology, 0, 2), 4);
    assert_int_equal(hops_of(topology, 0, 4), 7);
    gputopo_close(topology);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pcie_tree_gives_every_path_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
