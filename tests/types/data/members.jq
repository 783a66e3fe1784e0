# From `bpftool -j btf dump`: "TYPE BYTES", and "TYPE MEMBER FIRST_BIT BITS" with anonymous members
# opened, for each named struct and union. $pointer is the size of a pointer.
([null] + .types) as $types
| def bare: $types[.] | if .kind | test("TYPEDEF|CONST|VOLATILE|RESTRICT|TYPE_TAG") then .type_id | bare else . end;
def size: bare | if .kind == "ARRAY" then .nr_elems * (.type_id | size) elif .kind == "PTR" then $pointer else .size end;
def members($base):
	.members[]
	| ($base + .bits_offset) as $offset
	| if .name == "(anon)" then .type_id | bare | members($offset)
	  else "\(.name) \($offset) \(.bitfield_size // ((.type_id | size) * 8))" end;
.types[]
| select((.kind == "STRUCT" or .kind == "UNION") and .name != "(anon)")
| "\(.name) \(.size)", "\(.name) \(members(0))"
