project(
  'gputopo',
  'c',
  version: '1.0.0',
  meson_version: '>= 1.0.1',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wno-missing-field-initializers',
  ),
  language: 'c',
)

hwloc = dependency('hwloc', version: ['>= 2.9', '< 3'])
cjson = dependency('libcjson')
expat = dependency('expat')
libpci = dependency('libpci', required: get_option('libpci'))
libm = cc.find_library('m')
libdl = cc.find_library('dl', required: false)
threads = dependency('threads')
python = find_program('python3')

public_includes = include_directories('include')
private_includes = include_directories('include', 'src')

subdir('data')
subdir('include/gputopo')
subdir('src')

# Declared here so that it is built as BUILD/gputopo.
gputopo_command = executable(
  'gputopo',
  cli_sources,
  include_directories: private_includes,
  dependencies: [gputopo_dep, cjson, libm],
  install: true,
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
)

subdir('pkgconfig')

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('examples')
  subdir('tests')
endif
