# Each folder may use only those above it.
sources = []
subdir('base')
subdir('arch')
subdir('process')
subdir('binary')
subdir('flow')
subdir('types')
subdir('record')
subdir('probe')
subdir('lang')
subdir('bpf')
subdir('compile')
subdir('engine')
subdir('output')
subdir('inspect')
sources += files('probe/inode.c', 'engine/announced_file.c', 'engine/table_space.c')

includes = include_directories('.')
core = declare_dependency(
  link_with: static_library('dowse', sources, dependencies: libraries, include_directories: includes),
  dependencies: libraries,
  include_directories: includes,
)

subdir('cli')
