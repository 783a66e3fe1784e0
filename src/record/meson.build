sources += files(
  'agg_listing.c',
  'agg_table.c',
  'aggregation.c',
  'format.c',
)
