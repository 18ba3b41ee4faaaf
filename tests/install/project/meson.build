project('consumer', 'c', 'cpp')

gputopo = dependency('gputopo', version: '>= 1.0')

executable('pairs', 'pairs.c', dependencies: gputopo)
executable('consumer', 'consumer.cpp', dependencies: gputopo)
