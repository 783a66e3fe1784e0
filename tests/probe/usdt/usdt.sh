# shellcheck shell=bash
# test-where: host

check_operands() {
	for flags; do
		# shellcheck disable=SC2086
		$flags -idirafter "/usr/include/$(cc -print-multiarch)" "$HERE/data/operands.c" -o operands
		run dowse -qc ./operands -n '
			kinds$target:::first, kinds$target:::third { printf("%d %d %d %d ", arg0, arg1, arg2, arg3); }
			kinds$target:::second { printf("%d %d %d ", arg0, arg1, arg2); }'
		assert_equal "$flags: $stdout$stderr" "$flags: -1 -2 3 -4 -5 6 7 8 9 -10 11 "
	done
}

test_the_operands_of_gcc() {
	check_operands 'gcc -O0' 'gcc -O2' 'gcc -O2 -fno-pic -no-pie' 'gcc -Os -fPIC' 'gcc -O2 -masm=intel'
}

test_the_operands_of_clang() {
	needs clang
	check_operands 'clang -O0' 'clang -O2' 'clang -O2 -fno-pic -no-pie'
}

test_the_operands_of_32_bit_programs() {
	needs 32-bit
	check_operands 'gcc -m32 -O0' 'gcc -m32 -O2' 'gcc -m32 -O2 -fno-pic -no-pie'
}

test_an_operand_whose_symbol_was_stripped_faults() {
	gcc -O2 -s "$HERE/data/operands.c" -o operands
	run dowse -qc ./operands -n 'kinds$target:::first { printf("%d ", arg0); } kinds$target:::first { printf("%d ", arg1); }'
	assert_equal "$stdout" '-1 '
	assert_contains "$stderr" 'illegal operation'
}

test_python() {
	[[ -x /usr/bin/python3 ]] || skip 'needs python3'
	printf 'import gc, colorsys\ndef greet():\n    gc.collect(2)\ngreet()\n' >greet.py
	run dowse -qc '/usr/bin/python3 -S greet.py' -n '
		python$target:::import-find-load-done /copyinstr(arg0) == "colorsys"/ { printf("found %d\n", arg1); }
		python$target:::gc-start /arg0 > 0/ { self->generation = arg0; }
		python$target:::function-return /copyinstr(arg1) == "greet"/ {
			printf("%s:%d collected %d\n", basename(copyinstr(arg0)), arg2, self->generation); }'
	assert_equal "$stdout" $'found 1\ngreet.py:3 collected 2'
}

test_libstdcxx() {
	echo 'int main() { try { throw 1234L; } catch (long) {} }' >throws.cc
	c++ throws.cc -o throws
	run dowse -qc ./throws -n 'libstdcxx$target:::throw, libstdcxx$target:::catch {
		printf("%s %s %d %A\n", probefunc, probename, *(long *)copyin(arg0, 8), arg1); }'
	assert_matches "$stdout" '^__cxa_throw throw 1234 .*`typeinfo for long$'
	assert_matches "$stdout" '^__cxa_begin_catch catch 1234 '
}

test_listing() {
	assert_matches "$(dowse -lc functions -n 'shop$target:::')" 'shop[0-9]+ +functions +main +order-placed'
	assert_matches "$(dowse -ln "shop:$WORKLOADS/functions::order__placed")" 'shop +functions +main +order-placed'
}

write_shop() {
	cat >main.c <<-'EOF'
		#include <stdio.h>
		#include "shop.h"
		void pay(void);
		int main(void)
		{
			SHOP_OPENED();
			if (SHOP_ORDER_PLACED_ENABLED())
				SHOP_ORDER_PLACED(3, "tea", -5, 1ULL << 40);
			else
				puts("off");
			pay();
		}
	EOF
	printf '#include "shop.h"\nvoid pay(void);\nvoid pay(void) { SHOP_PAID((void *)16, -2); }\n' >pay.c
	dowse -C -h -s "$HERE/data/shop.d"
}

test_a_build_that_expects_dtrace() {
	needs clang 32-bit
	write_shop
	for compiler in 'gcc -O2' 'gcc -m32' 'clang -O2 -x c++' 'gcc -O2 -flto -ffat-lto-objects'; do
		$compiler -Wall -Wextra -Wpedantic -Werror -c main.c pay.c
		dowse -C -G -64 -xnolibs -s "$HERE/data/shop.d" main.o pay.o
		${compiler%-x c++} -Wl,--fatal-warnings,--gc-sections main.o pay.o shop.o -o shop
		assert_equal "$(./shop)" off
		run dowse -qc ./shop -n 'shop$target:::opened { printf("opened "); }
			shop$target:::order-placed { printf("%d %s %d %d ", arg0, copyinstr(arg1), arg2, arg3); }
			shop$target:::paid { printf("%d %d", arg0, arg1); }'
		assert_equal "$compiler: $stdout" "$compiler: opened 3 tea -5 1099511627776 16 -2"
	done
	assert_matches "$(readelf -n shop)" 'Name: order__placed'
}

test_the_object_keeps_the_protections_of_the_others() {
	write_shop
	gcc -fcf-protection -c main.c
	dowse -G -s "$HERE/data/shop.d" -o probes.o main.o
	assert_contains "$(readelf -n probes.o)" 'IBT, SHSTK'
}

test_a_bad_definition_is_explained_and_the_old_header_stays() {
	echo old >bad.h
	printf 'provider a {\r\n\tprobe b(int)\r\n};\r\n' >bad.d
	assert_refused 1 "bad.d:3: expected ';' before '}'" dowse -h -s bad.d
	echo 'provider a { probe b__c(); probe b_c(); };' >bad.d
	assert_refused 1 'a second probe would be called A_B_C' dowse -h -s bad.d
	echo 'BEGIN { exit(0); }' >bad.d
	assert_refused 1 'defines no provider' dowse -h -s bad.d
	assert_refused 2 'needs one -s FILE' dowse -G
	assert_equal "$(<bad.h)" old
}
