library_sources += files(
  'bandwidth.c',
  'classes.c',
  'copy.c',
  'describe.c',
  'flows.c',
  'measured.c',
  'peer_access.c',
  'resources.c',
)
