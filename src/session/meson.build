sources += files('module_loads.c', 'relay.c', 'run.c', 'session.c')
