mpi = dependency('mpi', language: 'c', required: false)
examples = []
foreach name : run_command('sh', '-c', 'cd "$MESON_SOURCE_ROOT/examples"; ls *.c | sed s/.c\$//', check: true).stdout().split()
  if mpi.found() or not name.startswith('mpi')
    examples += executable(name, name + '.c', dependencies: [gputopo_dep, name.startswith('mpi') ? mpi : []])
  endif
endforeach
