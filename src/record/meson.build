sources += files(
  'aggregation.c',
  'format.c',
  'listing.c',
  'options.c',
  'table.c',
)
