# shellcheck shell=bash
# Random structs go full circle: compiler, DWARF, BTF, header, compiler. The truth at each step is
# what a program built by that compiler says of its own layout. SEEDS='1 2 3' tries others.
#
# test-needs: gcc clang bpftool jq

layout_as_bits() {
	awk '/^(struct|union) / { type = $2 }
		/^\t\/\* size:/ { print type, $3 + 0 }
		match($0, / m[0-9]+/) {
			name = substr($0, RSTART + 1, RLENGTH - 1)
			width = match($0, /:[0-9]+[; ].*\/\*/) ? substr($0, RSTART + 1) + 0 : 0
			sub(/.*\/\* */, ""); sub(/:/, " ")
			print type, name, $1 * 8 + (width ? $2 : 0), width ? width : $2 * 8
		}'
}

assert_same_lines() {
	diff <(sort "$1") <(sort "$2") >&2 || fail "$2 differs from $1, with seed $seed"
}

# full_circle SEED POINTER_SIZE COMPILER FLAG...
full_circle() {
	local seed pointer=$2 compile=("${@:3}" -w -Wno-packed-bitfield-compat -Wno-psabi) source

	for seed in ${SEEDS:-$1}; do
		random_structs "$seed" 60 types >types.h
		random_structs "$seed" 60 probe >probe.c
		"${compile[@]}" probe.c -o probe
		./probe >truth
		assert_between "$(wc -l <truth)" 200 2000

		dowse btf encode probe -o probe.btf
		bpftool -j btf dump file probe.btf |
			jq -r --argjson pointer "$pointer" -f "$HERE/data/members.jq" >from-btf
		assert_same_lines truth from-btf

		# shellcheck disable=SC2046
		dowse layout --file probe $(seq -f t%g 0 59) | layout_as_bits >from-layout
		assert_same_lines truth from-layout

		for source in probe probe.btf; do
			dowse btf header $source >types.h
			"${compile[@]}" -g0 probe.c -o again
			./again >"from-header-of-$source"
			assert_same_lines truth "from-header-of-$source"
		done
		CC=${compile[*]} dowse btf check --round-trip probe.btf
	done
}

test_gcc_dwarf_2() { full_circle 1 8 gcc -gdwarf-2 -gstrict-dwarf; }
test_gcc_dwarf_4() { full_circle 2 8 gcc -gdwarf-4; }
test_gcc_dwarf_5() { full_circle 3 8 gcc -gdwarf-5; }
test_clang_dwarf_4() { full_circle 4 8 clang -gdwarf-4; }
test_clang_dwarf_5() { full_circle 5 8 clang -gdwarf-5; }

# Tuned for lldb, clang uses the newer encoding of bit-fields.
test_clang_newer_bit_fields() { full_circle 6 8 clang -gdwarf-5 -glldb; }

test_32_bit() {
	needs 32-bit
	full_circle 7 4 gcc -m32 -gdwarf-4
}

# No program can run here, but clang makes BTF of its own for BPF, without going through DWARF.
test_big_endian() {
	local seed flags

	for seed in ${SEEDS:-8}; do
		random_structs "$seed" 60 types | grep -v 'enum huge\|_Complex' |
			sed -E 's/^(.*) \*(use[0-9]+);/\1 \2;/' >types.c
		for flags in -gdwarf-2 -gdwarf-5 '-gdwarf-5 -glldb'; do
			# shellcheck disable=SC2086
			clang -target bpfeb -w $flags -c types.c -o types.o
			dowse btf diff --common types.o
			# --common would pass over types that were not read at all.
			dowse btf encode types.o -o types.btf
			assert_between "$(dowse layout --file types.btf --sizes 't*' | wc -l)" 30 1000
		done
	done
}
