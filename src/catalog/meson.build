library_sources += files(
  'api.c',
  'lookup.c',
  'match.c',
  'override.c',
)
