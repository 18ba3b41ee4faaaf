#include "support/support.h"

#include <stdlib.h>
#include <string.h>

static char *snapshot_of(gputopo_topology *topology)
{
    char *text;
    assert_ok(gputopo_export_snapshot(topology, 0, &text));
    gputopo_close(topology);
    return text;
}

static void saving_what_was_saved_changes_nothing(void **state)
{
    (void)state;
    for (uint32_t i = 0; i < gputopo_system_count(); i++) {
        const char *name;
        assert_ok(gputopo_system_get(i, &name, NULL));
        char *first = snapshot_of(open_system(name)), *second = snapshot_of(open_text(first));
        assert_string_equal(first, second);
        gputopo_text_free(first);
        gputopo_text_free(second);
    }
}

static void cores_keep_their_order_and_threads(void **state)
{
    (void)state;
    gputopo_topology *topology =
        open_json("{'schema':1,'numa_nodes':[{'id':0}],'cores':[{'package':0,'cpus':'4,6/5,7'},"
                  "{'package':0,'cpus':'0/1'},{'package':1,'cpus':'8-11'}]}");
    gputopo_machine_info info = {.size = sizeof info};
    assert_ok(gputopo_machine_get(topology, &info));
    assert_int_equal(info.core_count, 7);
    assert_int_equal(info.package_count, 2);
    assert_string_equal(info.cpu_list, "0-1,4-11");
    char *text;
    assert_ok(gputopo_export_snapshot(topology, 0, &text));
    gputopo_close(topology);
    const char *first = strstr(text, "\"4,6/5,7\"");
    assert_non_null(first);
    assert_non_null(strstr(first, "\"0/1\""));
    gputopo_text_free(text);
}

static void a_misspelled_key_gets_a_note(void **state)
{
    (void)state;
    gputopo_topology *topology =
        open_json("\xef\xbb\xbf\r\n{'schema':1,\r\n'devices':[{'kind':'gpu','cpu':'0-3'}]}\r\n");
    assert_true(has_note(topology, "\"cpu\""));
    gputopo_close(topology);
}

static void a_paste_from_markdown_opens(void **state)
{
    (void)state;
    gputopo_topology *topology =
        open_json("```json\n{'schema':1,'devices':[{'kind':' GPU '}]}\n```\n");
    assert_int_equal(gputopo_accelerator_count(topology), 1);
    gputopo_close(topology);
}

static void names_stay_printable(void **state)
{
    (void)state;
    gputopo_topology *topology =
        open_json("{'schema':1,'devices':[{'kind':'nic','name':'a\\u001b[31m\xff\xc3\xa9\\n.'}]}");
    gputopo_device_info info = {.size = sizeof info};
    assert_ok(gputopo_device_get(topology, 0, &info));
    assert_string_equal(info.name, "a?[31m?\xc3\xa9?.");
    gputopo_close(topology);
}

static void a_label_that_is_cleaned_can_still_be_named(void **state)
{
    (void)state;
    gputopo_topology *topology =
        open_json("{'schema':1,'pcie_switches':[{'label':' S\\tW '}],'devices':["
                  "{'kind':'gpu','parent':' S\\tW '},{'kind':'gpu','parent':' S\\tW '}]}");
    assert_string_equal(label_of(topology, 0, 1), "PIX");
    gputopo_close(topology);
}

static void damage_is_refused_with_its_cause(void **state)
{
    (void)state;
#define WITH(members) "{'schema':1," members "}"
#define TWO \
    "'devices':[{'label':'A','kind':'gpu'},{'label':'B','kind':'gpu'},{'label':'N','kind':'nic'}]" \
    ","
    static const struct {
        const char *json;
        gputopo_status status;
        const char *words;
    } cases[] = {
        {" \n", GPUTOPO_BAD_INPUT, "empty"},
        {"hello", GPUTOPO_BAD_INPUT, "snapshot"},
        {"{'schema':1,\n'devices':[\n{'kind'", GPUTOPO_BAD_INPUT, "line 3: the JSON is cut off"},
        {"{'schema':1,\n'devices':[],}", GPUTOPO_BAD_INPUT, "line 2: the JSON is not valid"},
        {"{'devices':[]}", GPUTOPO_BAD_INPUT, "schema"},
        {"// saved\n{'schema':1}", GPUTOPO_BAD_INPUT,
         "line 1: the JSON is not valid near \"// saved"},
        {"{'schema':1}\nx", GPUTOPO_BAD_INPUT, "line 2: the JSON is not valid"},
        {"{'schema':2}", GPUTOPO_UNSUPPORTED, "upgrade"},
        {"{'devices':[],'paths':[]}", GPUTOPO_BAD_INPUT, "export --as snapshot"},
        {WITH("'devices':[]"), GPUTOPO_BAD_INPUT, "no devices"},
        {WITH("'nodes':[]"), GPUTOPO_IS_CLUSTER, "cluster"},
        {WITH("'devices':{}"), GPUTOPO_BAD_INPUT, "devices: expected a list"},
        {WITH("'devices':[{}]"), GPUTOPO_BAD_INPUT, "devices[0]: a device needs"},
        {WITH("'devices':[{'kind':'tpu'}]"), GPUTOPO_BAD_INPUT, "one of gpu, npu"},
        {WITH("'devices':[{'kind':'gpu','kind':'nic'}]"), GPUTOPO_BAD_INPUT, "twice"},
        {WITH("'devices':[{'kind':'gpu','bus_id':'7'}]"), GPUTOPO_BAD_INPUT, "bus_id"},
        {WITH("'devices':[{'kind':'gpu','cpus':'0-4000000000'}]"), GPUTOPO_OVER_LIMIT, "8192"},
        {WITH("'devices':[{'kind':'gpu','cpus':'7-3'}]"), GPUTOPO_BAD_INPUT, "not a CPU list"},
        {WITH("'devices':[{'kind':'gpu','pcie':{'limit':'9x16'}}]"), GPUTOPO_BAD_INPUT,
         "pcie: limit"},
        {WITH("'devices':[{'kind':'nic','gb_per_s':-1}]"), GPUTOPO_BAD_INPUT, "gb_per_s"},
        {WITH("'devices':[{'kind':'nic','gb_per_s':1e999}]"), GPUTOPO_BAD_INPUT, "finite"},
        {WITH("'devices':[{'kind':'gpu','minor':1.5}]"), GPUTOPO_BAD_INPUT, "whole"},
        {WITH("'devices':[{'kind':'gpu','parent':'SW9'}]"), GPUTOPO_BAD_INPUT, "SW9"},
        {WITH("'devices':[{'kind':'gpu','label':'A'},{'kind':'gpu','label':'A'}]"),
         GPUTOPO_BAD_INPUT, "used twice"},
        {WITH("'devices':[{'kind':'gpu','label':'A'},{'kind':'gpu','parent':'A'}]"),
         GPUTOPO_BAD_INPUT, "cannot be the parent"},
        {WITH("'pcie_switches':[{'label':'S','parent':'S'}]"), GPUTOPO_BAD_INPUT, "its own parent"},
        {WITH("'numa_nodes':[{'id':1},{'id':1}]"), GPUTOPO_BAD_INPUT, "twice"},
        {WITH("'numa_nodes':[{'id':1}],'cores':[{'cpus':'0-3/4-5'}]"), GPUTOPO_BAD_INPUT, "differ"},
        {WITH("'numa_nodes':[{'id':1}],'cores':[{'cpus':'0-3'},{'cpus':'3'}]"), GPUTOPO_BAD_INPUT,
         "CPU 3"},
        {WITH(TWO "'fabric_links':[{'a':'A','b':'N','fabric':'NVLink'}]"), GPUTOPO_BAD_INPUT,
         "must join"},
        {WITH(TWO "'fabric_links':[{'a':'A','b':'B'}]"), GPUTOPO_BAD_INPUT, "no name"},
        {WITH(TWO "'fabric_links':[{'a':'A','b':'B','fabric':'F'},{'a':'B','b':'A','fabric':'F'}]"),
         GPUTOPO_BAD_INPUT, "linked twice"},
        {WITH(TWO "'pairs':[{'a':'A','b':'B','path':'X'}]"), GPUTOPO_BAD_INPUT,
         "cannot be the path"},
        {WITH(TWO "'measurements':[{'from':'A','to':'B'}]"), GPUTOPO_BAD_INPUT, "above 0"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gputopo_topology *topology;
        assert_fails(try_open_json(cases[i].json, NULL, &topology), cases[i].status,
                     cases[i].words);
        assert_null(topology);
    }
}

static void assert_too_many(const char *start, const char *repeated, size_t times, const char *end,
                            const char *words)
{
    char *json = malloc(strlen(start) + times * strlen(repeated) + strlen(end) + 1);
    gputopo_topology *topology;
    assert_non_null(json);
    char *at = stpcpy(json, start);
    while (times--)
        at = stpcpy(at, repeated);
    stpcpy(at, end);
    assert_fails(try_open_json(json, NULL, &topology), GPUTOPO_OVER_LIMIT, words);
    free(json);
}

static void input_past_a_limit_is_refused(void **state)
{
    (void)state;
    assert_too_many("{'schema':1,'devices':[", "{'kind':'gpu'},", 2048, "{'kind':'gpu'}]}",
                    "2048 devices");
    assert_too_many("{'schema':1,'numa_nodes':[", "{},", 512, "{}]}", "512 NUMA nodes");
    assert_too_many("{'schema':1,'devices':", "[", 100000, "", "nests");
    assert_too_many("{'schema':1,'notes':[", "0,", 1 << 20, "0]}", "values");
    assert_too_many("{'schema':1,'name':'", "x", 2000, "'}", "1024 bytes");
    assert_too_many("{'schema':1", "                ", 2 << 20, "}", "32 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saving_what_was_saved_changes_nothing),
        cmocka_unit_test(cores_keep_their_order_and_threads),
        cmocka_unit_test(a_misspelled_key_gets_a_note),
        cmocka_unit_test(a_paste_from_markdown_opens),
        cmocka_unit_test(names_stay_printable),
        cmocka_unit_test(a_label_that_is_cleaned_can_still_be_named),
        cmocka_unit_test(damage_is_refused_with_its_cause),
        cmocka_unit_test(input_past_a_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
