/* dowse why: a module that is gone again by the time that its failure is looked into is awaited. */
rawtp:::module_load /self->inside/ { __record(module = stringof(args[0]->name)); }
