public_headers = files(run_command('sh', '-c', 'cd "$MESON_SOURCE_ROOT/include/gputopo"; ls *.h', check: true).stdout().split())
install_headers(public_headers, subdir: 'gputopo')
