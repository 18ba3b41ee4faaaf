library_sources += files(
  'abi.c',
  'arena.c',
  'cpuset.c',
  'error.c',
  'input.c',
  'json.c',
  'json_fields.c',
  'line.c',
  'number.c',
  'pci.c',
  'text.c',
)
