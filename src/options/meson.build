sources += files('options.c')
