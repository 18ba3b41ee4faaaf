/* The environment names a locale with a decimal comma; see with-locale. */
#include "support/support.h"

#include <locale.h>

#include "readers.h"

static uint64_t digest_in(const char *locale)
{
    struct run run = {0};
    assert_non_null(setlocale(LC_ALL, locale));
    open_shared_machines();
    read_samples(&run);
    close_shared_machines();
    return run.digest;
}

static void a_decimal_comma_changes_nothing(void **state)
{
    (void)state;
    uint64_t foreign = digest_in("");
    assert_string_equal(localeconv()->decimal_point, ",");
    assert_int_equal(foreign, digest_in("C"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_decimal_comma_changes_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
