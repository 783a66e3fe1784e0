# Turns `objdump -drw` into a line for each instruction: FUNCTION+OFFSET, length, any local target.
function number(hex,   value, i) {
	for (i = 1; i <= length(hex); i++)
		value = value * 16 + index("0123456789abcdef", substr(hex, i, 1)) - 1
	return value
}

# Dowse calls the second function of a name NAME.2.
/>:$/ {
	symbol = substr($2, 2, length($2) - 3)
	name = symbol (seen[symbol]++ ? "." seen[symbol] : "")
	start = number($1)
}
/^ *[0-9a-f]+:\t/ {
	split($0, column, "\t")
	gsub(/ /, "", column[2])
	target = ""
	if (column[3] !~ /^(larl|adr|ex|l|st|jgnop)/ && !/R_(390|AARCH64)/ && match($0, "<" symbol "\\+0x[0-9a-f]+>"))
		target = " " name substr($0, RSTART + 1 + length(symbol), RLENGTH - 2 - length(symbol))
	printf "%s+0x%x %d%s\n", name, number(substr($1, 1, length($1) - 1)) - start,
		length(column[2]) / 2, target
}
