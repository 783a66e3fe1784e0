# Turns the output of `objdump -d` into FUNCTION+0xOFFSET, and marks what may lie between functions.

function number(hex,    value, i) {
	for (i = 1; i <= length(hex); i++)
		value = 16 * value + index("0123456789abcdef", substr(hex, i, 1)) - 1
	return value
}

/^[0-9a-f]+ <.*>:$/ {
	split($0, part, /[ <>]/)
	start = number(part[1])
	name = part[3]
}

NF == 3 {
	gsub(/[ :]/, "", $1)
	printf "%s+0x%x%s\n", name, number($1) - start, $3 ~ /^(nop|cs nop|data16|xchg +%ax|int3)/ ? " padding" : ""
}
