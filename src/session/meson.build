sources += files('listener.c', 'module_loads.c', 'relay.c', 'run.c', 'session.c')
