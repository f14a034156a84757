# Reads the released names.txt and then a new one, and prints what would break a program.

NR == FNR {
	if ($1 == "struct")
		old_size[$2] = $3
	else
		released[$0] = 1
	if ($1 == "field" && $3 == "size" && $4 == 0)
		has_size[$2] = 1
	next
}

$0 in released { delete released[$0]; next }

$1 == "field" && has_size[$2] && $4 < old_size[$2] {
	print "within the old size, where a caller may have left anything:", $0
}

END { for (line in released) print "gone or changed:", line }
