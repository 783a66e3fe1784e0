# Turns `readelf --debug-dump=frames-interp` into one line for each row: address, CFA, NAME=RULE...
function finish(   address) {
	if (in_fde && !rows)
		row[start] = initial[cie]
	for (address in row) {
		short = address
		sub(/^0+/, "", short)
		if (in_fde && address "" < end "")
			print short, row[address]
	}
	split("", row)
	rows = in_fde = 0
}

$4 == "CIE" { finish(); cie = $1; next }
$4 == "FDE" {
	finish()
	in_fde = 1
	cie = substr($5, 5)
	split(substr($6, 4), range, /\.\./)
	start = range[1]
	end = range[2]
	next
}
$1 == "LOC" { split($0, names); next }
/^[0-9a-f]+ [a-z]/ {
	gsub(/r[0-9]+ \(|\)/, "")
	text = $2
	for (i = 3; i <= NF; i++)
		if ($i != "u")
			text = text " " names[i] "=" $i
	rows++
	if (in_fde)
		row[$1] = text
	else
		initial[cie] = text
}
END { finish() }
