# Under -Z, a clause that has no probe yet has no types for its args[].
# test-needs: gcc uprobes
# shellcheck disable=SC2016

# trace_late SCRIPT: its probes come with a library that is loaded later.
trace_late() {
	gcc -g -shared -fPIC -x c -o late.so - <<-'EOF'
		struct job { long size; char name[40]; };
		int work(struct job *job, int level) { return level + 1; }
		void library_call(void) { work(&(struct job){ 1L << 40, "a rather long name for a job" }, -3); }
	EOF
	run dowse -Zqc 'functions ./late.so' -n "$1"
	assert_status 0
}

entry='pid$target:late.so:work:entry'
return='pid$target:late.so:work:return'

test_other_clauses_may_read_what_it_assigns() {
	run dowse -Zqn 'absent:::entry { self->size = args[0]->size; this->n = args[1]; total += args[1];
			names[args[1]] = stringof(args[0]->name); @sizes[args[1]] = sum(args[0]->size); }
		BEGIN { printf("%d %d %d %d", self->size, this->n, total, names[1] == NULL); printa(@sizes); exit(0); }'
	assert_equal "$(squeeze <stdout)$stderr" '0 0 0 1'
}

test_a_clause_with_a_probe_decides_the_type() {
	run dowse -Zqn 'absent:::entry { self->name = args[0]->name; @[args[0]->name] = count(); }
		BEGIN { self->name = "text"; @[self->name] = count(); exit(0); }'
	assert_equal "$(squeeze <stdout)$stderr" 'text 1'
}

test_a_wrong_guess_is_explained() {
	assert_refused 1 'self->name is assigned from args[] where there is no probe' \
		dowse -Zn 'absent:::entry { self->name = args[0]->name; } BEGIN { printf("%s", self->name); }'
}

test_late_probes_keep_their_arguments() {
	trace_late "string names[string];
		$entry { self->job = args[0]; self->level = args[1]; this->name = stringof(args[0]->name);
			names[args[0]->name] = args[0]->name; @[this->name, args[1]] = sum(args[0]->size); }
		$return /self->job/ { printf(\"%d %d %d %s\\n\", self->job->size, self->level, args[1], names[self->job->name]); }"
	assert_equal "$(squeeze <stdout)$stderr" '1099511627776 -3 -2 a rather long name for a job
a rather long name for a job -3 1099511627776'
}

test_a_late_value_that_does_not_fit_the_guess_is_reported() {
	trace_late "$entry { @[args[0]->name] = count(); }"
	assert_contains "$stderr" 'were taken for integers; cast them, use stringof()'
}

test_a_script_that_can_never_fire_is_refused() {
	assert_refused 1 'enables no probe' dowse -Zn 'syscall::absent:entry { trace(1); }'
	assert_refused 1 'enables no probe' dowse -qZn 'syscall::absent:entry, ERROR { trace(1); }'
	assert_refused 1 'enables no probe' dowse -n 'int unused;'
	dowse -eZn 'syscall::absent:entry { trace(1); }'
}
