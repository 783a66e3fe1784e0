# Turns `dowse disasm --bytes` into the lines that objdump.awk makes.
/^ / && $1 ~ /\+0x/ {
	sub(/  #.*/, "")
	for (size = 0; $(size + 2) ~ /^[0-9a-f][0-9a-f]$/; size++)
		;
	print $1, size ($NF ~ /\+0x/ ? " " $NF : "")
}
