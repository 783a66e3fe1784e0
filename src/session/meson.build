sources += files('module_loads.c', 'relay.c', 'session.c')
