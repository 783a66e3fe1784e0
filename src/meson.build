# Each folder may use only those above it.
sources = []
subdir('base')
subdir('arch')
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

includes = include_directories('.')
core = declare_dependency(
  link_with: static_library('dowse', sources, dependencies: libraries, include_directories: includes),
  dependencies: libraries,
  include_directories: includes,
)

subdir('cli')
