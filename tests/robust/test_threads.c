/* Meant for a -Db_sanitize=thread build, though any build compares the threads' answers. */
#include "support/support.h"

#include <pthread.h>

#include "readers.h"

enum {
    THREAD_COUNT = 4
};

static gputopo_cluster *shared_cluster;
static gputopo_topology *shared_machine;

static void *work(void *run)
{
    gputopo_topology *host;
    do_machine_jobs(run, shared_machine);
    do_cluster_jobs(run, shared_cluster);
    EXPECT(gputopo_open_host(NULL, &host) == GPUTOPO_OK);
    do_check(run, host, NULL);
    gputopo_close(host);
    read_samples(run);
    return NULL;
}

/* The digest takes in each error message, so it also shows that those stay with their thread. */
static void threads_get_the_answers_of_one_alone(void **state)
{
    pthread_t threads[THREAD_COUNT];
    struct run runs[THREAD_COUNT] = {0}, alone = {0};
    (void)state;
    open_shared_machines();
    shared_machine = open_system("dgx-1");
    assert_ok(gputopo_cluster_replicate(shared_machine, 4, NULL, &shared_cluster));
    /* They come first, so that they would race for anything set up on first use. */
    for (size_t i = 0; i < THREAD_COUNT; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, &runs[i]), 0);
    for (size_t i = 0; i < THREAD_COUNT; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    work(&alone);
    for (size_t i = 0; i < THREAD_COUNT; i++)
        assert_int_equal(runs[i].digest, alone.digest);
    gputopo_cluster_close(shared_cluster);
    gputopo_close(shared_machine);
    close_shared_machines();
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_get_the_answers_of_one_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
