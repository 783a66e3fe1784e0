sources += files(
  'frame_mapping.c',
  'perf_map.c',
  'script_function.c',
  'stripped_function.c',
  'symbolizer.c',
  'user_module.c',
  'user_stack.c',
)
