sources += files(
  'cfi_listing.c',
  'convert.c',
  'datum.c',
  'escape.c',
  'flame_graph.c',
  'heading.c',
  'histogram.c',
  'names.c',
  'notices.c',
  'pprof.c',
  'primitives.c',
  'printa.c',
  'profile.c',
  'profile_sink.c',
  'shell.c',
  'text_sink.c',
  'typed.c',
  'writer.c',
)

sources += custom_target(
  input: ['flame_graph_script.S', 'flame_graph.js'],
  output: 'flame_graph_script.o',
  command: [cc.cmd_array(), '-Wa,-I' + meson.current_source_dir(), '-c', '@INPUT0@', '-o', '@OUTPUT@'],
)
