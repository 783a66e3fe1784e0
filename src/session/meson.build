sources += files('relay.c', 'session.c')
