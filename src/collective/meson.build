library_sources += files(
  'algorithms.c',
  'cluster.c',
  'communicator.c',
  'constants.c',
  'inside.c',
  'measured.c',
  'mesh.c',
  'outlet.c',
  'predict.c',
  'traffic.c',
)
