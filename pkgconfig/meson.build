# Libs.private, not Requires.private: users of the shared library need none of our dependencies'
# development files.
configure_file(
  input: 'gputopo.pc.in',
  output: 'gputopo.pc',
  configuration: {
    'prefix': get_option('prefix'),
    'libdir': '${prefix}' / get_option('libdir'),
    'includedir': '${prefix}' / get_option('includedir'),
    'version': meson.project_version(),
    'private_libraries': '-lhwloc -lcjson -lexpat @0@-lm -ldl -pthread'.format(libpci.found() ? '-lpci ' : ''),
  },
  install_dir: get_option('libdir') / 'pkgconfig',
)

foreach name : ['gputopo-config.cmake', 'gputopo-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: {
      'libdir': get_option('prefix') / get_option('libdir'),
      'includedir': get_option('prefix') / get_option('includedir'),
      'version': meson.project_version(),
    },
    install_dir: get_option('libdir') / 'cmake/gputopo',
  )
endforeach
