# Each folder may use only those above it, which scripts/lint checks.
sources = []
subdir('base')
subdir('arch')
subdir('abi')
subdir('process')
subdir('elf')
subdir('unwind')
subdir('flow')
subdir('symbolize')
subdir('types')
subdir('options')
subdir('record')
subdir('probe')
subdir('lang')
subdir('bpf')
subdir('compile')
subdir('engine')
subdir('output')
subdir('syscall')
subdir('session')
subdir('command')

includes = include_directories('.')
core = declare_dependency(
  link_with: static_library('dowse', sources, dependencies: libraries, include_directories: includes),
  dependencies: libraries,
  include_directories: includes,
)
