examples = [
  executable('pairs', 'pairs.c', dependencies: gputopo_dep),
  executable('scheduler', 'scheduler.c', dependencies: gputopo_dep),
]

mpi = dependency('mpi', language: 'c', required: false)
if mpi.found()
  examples += executable('mpi_bind', 'mpi_bind.c', dependencies: [gputopo_dep, mpi])
endif
