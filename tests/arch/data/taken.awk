# Reads `dowse disasm`, then "FUNCTION OFFSET TAKEN" for every instruction that one thread ran.
# Prints each local jump whose `taken` is not where control went, then how many were checked.
NR == FNR {
	sub(/  #.*/, "")
	if (!/^ / || $2 !~ /\+0x/)
		next
	if (NF > 3 && index($NF, substr($2, 1, index($2, "+"))) == 1)
		target[$2] = $NF
	following[last] = $2
	last = $2
	next
}
{
	sub(/^0x/, "", $2)
	here = $1 "+0x" $2
	if (jump in target && target[jump] != following[jump] && (here == target[jump] || here == following[jump])) {
		checked[taken]++
		if ((here == target[jump]) != taken)
			print jump, "has taken =", taken, "and went to", here
	}
	jump = here
	taken = $3
}
END { print checked[1] + 0, "taken,", checked[0] + 0, "not taken" }
