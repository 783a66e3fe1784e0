sources += files(
  'buffers.c',
  'deferred_stack.c',
  'deliver.c',
  'harvest.c',
  'kernel.c',
  'late_probes.c',
  'load.c',
  'target.c',
  'tracer.c',
  'user_files.c',
  'user_stacks.c',
  'wait.c',
)
