sources += files('session.c')
