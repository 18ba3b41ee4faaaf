executable(
  'fuzz',
  'fuzz.c',
  dependencies: jobs_dep,
  link_args: '-fsanitize=fuzzer',
)
