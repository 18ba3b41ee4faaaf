/* Loads the shared library as a plugin host would. It is not linked with it. */
#include "support/support.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>

static const char *library_path;

#define FUNCTION(library, name) ((__typeof__(name) *)dlsym(library, #name))

static bool use(void *library)
{
    gputopo_topology *host = NULL, *xml = NULL, *none;
    bool works = FUNCTION(library, gputopo_open_host)(NULL, &host) == GPUTOPO_OK &&
                 FUNCTION(library, gputopo_open_file)(SAMPLES "/hwloc/nvlink.xml", NULL, &xml) ==
                     GPUTOPO_OK &&
                 FUNCTION(library, gputopo_open_system)("none", NULL, &none) == GPUTOPO_NOT_FOUND &&
                 *FUNCTION(library, gputopo_last_error)();
    FUNCTION(library, gputopo_close)(host);
    FUNCTION(library, gputopo_close)(xml);
    return works;
}

static pthread_barrier_t barrier;

/* It ends after the library is gone, when a destructor left behind for it would crash. */
static void *use_and_linger(void *library)
{
    bool works = use(library);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return works ? &barrier : NULL;
}

static void it_unloads_and_loads_again(void **state)
{
    (void)state;
    assert_int_equal(pthread_barrier_init(&barrier, NULL, 2), 0);
    for (int round = 0; round < 3; round++) {
        pthread_t thread;
        void *library = dlopen(library_path, RTLD_NOW), *worked;
        assert_non_null(library);
        assert_true(use(library));
        assert_int_equal(pthread_create(&thread, NULL, use_and_linger, library), 0);
        pthread_barrier_wait(&barrier);
        assert_int_equal(dlclose(library), 0);
        assert_null(dlopen(library_path, RTLD_NOW | RTLD_NOLOAD));
        pthread_barrier_wait(&barrier);
        assert_int_equal(pthread_join(thread, &worked), 0);
        assert_non_null(worked);
    }
    pthread_barrier_destroy(&barrier);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_unloads_and_loads_again)};
    if (argc != 2)
        return 2;
    library_path = argv[1];
    return cmocka_run_group_tests(tests, NULL, NULL);
}
