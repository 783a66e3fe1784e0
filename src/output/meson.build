sources += files(
  'convert.c',
  'datum.c',
  'escape.c',
  'heading.c',
  'histogram.c',
  'notices.c',
  'primitives.c',
  'printa.c',
  'shell.c',
  'text_sink.c',
  'typed.c',
  'writer.c',
)
