# Globs and mistyped names cost what they select, and not what the program holds.
# test-where: host
# test-needs: no-sanitizer x86_64
# test-download: servers
# test-timeout: 180
# shellcheck disable=SC2016

# within MIB ARGUMENT...
within() {
	prlimit --data=$(($1 << 20)) dowse "${@:2}"
}

llvm() {
	ldd "$(command -v clang)" | awk '/libLLVM/ { print $3 }'
}

postgres() {
	echo "$("$ROOT/scripts/servers")/usr/lib/postgresql/15/bin/postgres"
}

count_functions() {
	readelf -W --dyn-syms "$1" | awk '$4 == "FUNC" && $7 != "UND" { print $2 }' | sort -u | wc -l
}

test_every_entry_of_llvm_fits_in_200_mib() {
	local functions

	functions=$(count_functions "$(llvm)")
	within 200 -ln "uprobe:$(llvm)::entry" >listed
	assert_between "$(grep -c ' entry$' listed)" $((functions * 99 / 100)) "$functions"
	within 200 -en "uprobe:$(llvm)::entry { @ = count(); }"
}

test_every_return_of_postgresql_fits_in_200_mib() {
	local functions

	functions=$(count_functions "$(postgres)")
	within 200 -ln "uprobe:$(postgres)::return" >listed
	assert_between "$(grep -c ' return$' listed)" $((functions * 95 / 100)) "$functions"
	within 200 -en "uprobe:$(postgres)::return { @ = count(); }"
}

# assert_hint DESCRIPTION HINT
assert_hint() {
	assert_refused 1 "did you mean $2" within 100 -c "$(postgres) -V" -n "$1"
}

test_a_hint_reads_no_code() {
	assert_hint 'pid$target::ExecutorRnu:entry' 'ExecutorRun for ExecutorRnu'
	assert_hint 'pid$target::ExecutorRnu:return' 'ExecutorRun for ExecutorRnu'
	assert_hint 'pid$target:postgers::entry' 'postgres for postgers'
	assert_hint 'pid$target:a.uot::' 'a.out for a.uot'
	assert_hint 'pid$target:lbic:malloc:entry' 'libc for lbic'
	assert_hint 'pid$target:::entyr' 'entry for entyr'
	assert_hint 'postgresql$target:::query-strat' 'query-start for query-strat'
	assert_hint 'postgersql$target:::query-start' postgresql
	assert_hint "uprobe:$(llvm):LLVMContextCraete:entry" 'LLVMContextCreate for'
}

test_nor_does_that_of_a_command() {
	assert_refused 1 'did you mean LLVMContextCreate' within 100 disasm "$(llvm)" LLVMContextCraete
	assert_refused 1 'did you mean LLVMContextCreate' within 100 why --static "$(llvm)" LLVMContextCraete
	assert_refused 1 'did you mean ExecutorRun' within 100 calls -c "$(postgres) -V" ExecutorRnu
}

test_a_function_that_exists_is_not_taken_for_a_mistake() {
	run dowse -c functions -n 'pid$target:libc:abort:return'
	assert_status 1
	assert_lacks "$stderr" 'did you mean'
}

# A glob keeps only excerpts of its functions, and a name keeps the whole of one.
test_a_glob_selects_what_the_names_do() {
	local libc name

	libc=$(realpath "$(cc -print-file-name=libc.so.6)")
	dowse -ln "uprobe:$libc:_IO_*:entry" | awk 'NR > 1 { print $4 }' >functions
	for name in entry return calls branches 10-40 '*8'; do
		sed "s|.*|uprobe:$libc:&:$name|" functions | paste -sd, >names.d
		dowse -Zln "$(<names.d)" 2>skipped | awk '{ print $4, $5 }' | sort -u >by_name
		dowse -ln "uprobe:$libc:_IO_*:$name" | awk '{ print $4, $5 }' | sort -u >by_glob
		assert_between "$(wc -l <by_glob)" 100 100000
		diff by_name by_glob
	done
}

test_a_glob_fires_where_the_names_do() {
	local clause='{ @[probefunc, probename, uregs[R_PC] & 0xfff] = count(); }'

	dowse -qc functions -n "pid\$target:a.out::entry, pid\$target:a.out::return $clause" | squeeze | sort >by_glob
	assert_between "$(wc -l <by_glob)" 10 1000
	awk '{ print "pid$target:a.out:" $1 ":" $2 }' by_glob | sort -u | paste -sd, >names.d
	echo "$clause" >>names.d
	dowse -qc functions -s names.d | squeeze | sort | diff - by_glob
}
