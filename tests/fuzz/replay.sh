# Each fuzz target survives its seeds, what once broke it, and fixed mutants of both.
# test-where: host

replay() {
	"$HERE/data/seeds" "$1" seeds
	run "$BUILD/tests/fuzz/$1_fuzz" "$2" seeds/*
	assert_status 0
	assert_equal "$stdout" "$(($(find seeds -type f | wc -l) * ($2 + 1))) runs"
}

test_d_scripts() {
	replay script 15
}

test_machine_code() {
	replay code 100
}

test_c_source() {
	replay source 500
}

test_formats_of_system() {
	replay shell 500
}

test_call_frame_tables() {
	replay frames 500
}

test_usdt_notes_and_operands() {
	replay usdt 300
}

test_dwarf_and_btf() {
	replay types 300
}

test_symbol_files() {
	replay symbols 300
}

test_saved_profiles() {
	replay profile 200
}
