sources += files('listener.c', 'module_loads.c', 'relay.c', 'run.c', 'scope.c', 'session.c')
