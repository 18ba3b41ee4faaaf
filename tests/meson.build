test_support = static_library(
  'support',
  run_command('sh', '-c', 'cd "$MESON_SOURCE_ROOT/tests"; ls support/*.c', check: true).stdout().split(),
  include_directories: private_includes,
  dependencies: [cmocka, cjson],
)

foreach name : run_command('sh', '-c', 'cd "$MESON_SOURCE_ROOT/tests/unit"; ls *.c | sed s/.c\$//', check: true).stdout().split()
  program = executable(
    name,
    'unit' / name + '.c',
    link_with: test_support,
    dependencies: [gputopo_internal_dep, cmocka],
  )
  test(name, program, suite: 'unit', timeout: 120)
endforeach

test_environment = {
  'GPUTOPO': gputopo_command.full_path(),
  'GPUTOPO_BUILD': meson.project_build_root(),
  'GPUTOPO_HAS_LIBPCI': libpci.found().to_string(),
  'PYTHONDONTWRITEBYTECODE': '1',
}
test_needs = [gputopo_command, examples]
if import('fs').exists('drivers/meson.build')
  subdir('drivers')
endif
subdir('robust')
if get_option('fuzz')
  subdir('fuzz')
endif

pytest = find_program('pytest-3', 'pytest', required: get_option('tests'))
if pytest.found()
  foreach name : run_command('sh', '-c', 'cd "$MESON_SOURCE_ROOT/tests/cli"; ls test_*.py | sed s/.py\$//', check: true).stdout().split()
    test(
      name,
      pytest,
      args: ['-q', '-rs', '-p', 'no:cacheprovider', files('cli' / name + '.py')],
      env: test_environment,
      depends: test_needs,
      suite: 'cli',
      timeout: 300,
    )
  endforeach
endif

if pytest.found() and get_option('b_sanitize') == 'none'
  test(
    'python',
    pytest,
    args: ['-q', '-rs', '-p', 'no:cacheprovider', meson.current_source_dir() / 'python'],
    env: test_environment + {
      'GPUTOPO_LIBRARY': gputopo_shared.full_path(),
      'PYTHONPATH': meson.project_source_root() / 'python',
    },
    depends: test_needs,
    timeout: 300,
  )
endif
