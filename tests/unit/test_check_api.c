#include "support/support.h"

#include <gputopo/check.h>
#include <gputopo/export.h>
#include <string.h>

#include "topology/topology.h"

static const char host_copies[] = "Device 0: GPU\n"
                                  "Host to Device Bandwidth, 1 Device(s)\n"
                                  "Transfer Size (Bytes) Bandwidth(GB/s)\n32000000 3.0\n"
                                  "Device to Host Bandwidth, 1 Device(s)\n"
                                  "Transfer Size (Bytes) Bandwidth(GB/s)\n32000000 3.0\n";

static void a_report_outlives_what_it_was_made_from(void **state)
{
    gputopo_topology *topology = open_system("pcie-8");
    gputopo_benchmark *benchmark;
    gputopo_report *report;
    gputopo_finding finding = {.size = sizeof finding};
    gputopo_comparison comparison = {.size = sizeof comparison};
    (void)state;
    assert_ok(gputopo_benchmark_open(topology, host_copies, strlen(host_copies), 0, &benchmark));
    const gputopo_benchmark *benchmarks[] = {benchmark};
    gputopo_check_options options = {sizeof options, topology, benchmarks, 1, 0};
    assert_ok(gputopo_check(topology, &options, &report));
    gputopo_benchmark_close(benchmark);
    gputopo_close(topology);

    assert_ok(gputopo_report_finding_get(report, 0, &finding));
    assert_string_equal(finding.id, "measured-slow-device");
    assert_string_equal(gputopo_severity_name(finding.severity), "warning");
    assert_non_null(strstr(finding.message, "GPU0"));
    assert_int_equal(finding.device_count, 1);
    assert_int_equal(finding.devices[0], 0);
    assert_near(finding.bandwidth, 3e9, 1e-9);
    assert_int_equal(gputopo_report_comparison_count(report), 2);
    assert_ok(gputopo_report_comparison_get(report, 0, &comparison));
    assert_string_equal(comparison.test, "device to host");
    assert_int_equal(comparison.to, GPUTOPO_NONE);
    assert_fails(gputopo_report_finding_get(report, gputopo_report_finding_count(report), &finding),
                 GPUTOPO_INVALID_ARGUMENT, "finding");
    gputopo_report_close(report);
}

static void accelerators_far_from_the_allowed_cpus_are_named(void **state)
{
    gputopo_topology *topology = open_system("pcie-8");
    struct gt_cpuset allowed;
    gputopo_report *report;
    gputopo_finding finding = {.size = sizeof finding};
    (void)state;
    assert_ok(gt_cpuset_parse(&allowed, "0-7"));
    topology->machine.allowed_cpus = &allowed;
    topology->allowed_cpu_list = "0-7";
    assert_ok(gputopo_check(topology, NULL, &report));
    assert_ok(gputopo_report_finding_get(report, 0, &finding));
    assert_string_equal(finding.id, "cpus-not-allowed");
    assert_int_equal(finding.device_count, 4);
    assert_int_equal(finding.devices[0], 4);
    gputopo_report_close(report);
    gputopo_close(topology);
}

static void mistaken_calls_are_refused(void **state)
{
    gputopo_topology *topology = open_system("pcie-8"), *other = open_system("dgx-1");
    gputopo_benchmark *benchmark;
    gputopo_report *report;
    char *text;
    (void)state;
    assert_fails(gputopo_benchmark_open(topology, host_copies, 9, 1, &benchmark),
                 GPUTOPO_INVALID_ARGUMENT, "flag");
    assert_ok(gputopo_benchmark_open(topology, host_copies, strlen(host_copies), 0, &benchmark));
    const gputopo_benchmark *benchmarks[] = {benchmark};
    gputopo_check_options options = {sizeof options, NULL, benchmarks, 1, 0};
    assert_fails(gputopo_check(other, &options, &report), GPUTOPO_INVALID_ARGUMENT, "another");
    assert_null(report);
    assert_fails(gputopo_calibrate(other, benchmarks, 1, 0, &text), GPUTOPO_INVALID_ARGUMENT,
                 "another");
    assert_fails(gputopo_check(NULL, NULL, &report), GPUTOPO_INVALID_ARGUMENT, "NULL");
    assert_fails(gputopo_export_nccl_xml(other, NULL, 0, 1, &text), GPUTOPO_INVALID_ARGUMENT,
                 "flag");
    assert_int_equal(gputopo_report_finding_count(NULL), 0);
    gputopo_benchmark_close(benchmark);
    gputopo_close(other);
    gputopo_close(topology);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_report_outlives_what_it_was_made_from),
        cmocka_unit_test(accelerators_far_from_the_allowed_cpus_are_named),
        cmocka_unit_test(mistaken_calls_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
