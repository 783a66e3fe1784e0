# Keeps the CFA and the rules of the general registers: the tools name the others differently.
{
	gsub(/ ra=/, $2 ~ /^(sp|x)/ ? " x30=" : " r14=")
	text = $1 " " $2
	for (i = 3; i <= NF; i++) {
		if ($i ~ /^(x[0-9]+|r[0-9]|r1[0-5])=/)
			text = text " " ($i ~ /=[rf][0-9]+$/ ? substr($i, 1, index($i, "=")) "register" : $i)
	}
	print text
}
