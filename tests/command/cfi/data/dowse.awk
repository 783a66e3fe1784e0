# Turns `dowse cfi` into the lines that readelf.awk makes.
function spell(rule, is_cfa) {
	if (rule ~ /^\[(expr|\{)/)
		return "exp"
	if (rule ~ /^(expr|\{)/)
		return is_cfa ? "exp" : "vexp"
	sub(/^\[cfa/, "c", rule)
	sub(/^cfa/, "v", rule)
	sub(/\]$/, "", rule)
	return rule == "same" ? "s" : rule
}

!NF { in_table = 0; next }
$1 == "address" { split($0, names); in_table = 1; next }
in_table {
	text = $1 " " spell($2, 1)
	for (i = 3; i <= NF; i++)
		if ($i != "-" && $i != "undefined")
			text = text " " names[i] "=" spell($i, 0)
	print text
}
