sources += files(
  'buffers.c',
  'deliver.c',
  'harvest.c',
  'kernel.c',
  'load.c',
  'target.c',
  'tracer.c',
  'wait.c',
)
