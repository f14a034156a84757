# Reads `readelf --debug-dump=info`, and prints the public enumerators, structs and their fields.

/^ <[0-9]+><.*Abbrev Number/ {
	depth = substr($1, 2) + 0
	tag = $NF
	name = "(anonymous)"
	if (depth == 1)
		owner = ""
}

$2 == "DW_AT_name" {
	name = $NF
	if (depth == 1 && tag == "(DW_TAG_structure_type)" && name ~ /^(tally|pmc)/)
		owner = name
}

$2 == "DW_AT_byte_size" && depth == 1 && owner { print "struct", owner, $NF }

/DW_AT_data_member_location/ && owner && name != "reserved" { print "field", owner, name, $NF }

$2 == "DW_AT_const_value" && name ~ /^(TALLY|PMC|PFM)/ { print "enumerator", name, $NF }
