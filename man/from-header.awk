# Turns a public header into its manual page: each comment, and the declarations that it explains.
# Variables: header, version. Writes the names of its functions to the file `names`.

function text(line) {
	gsub(/\\/, "\\e", line)
	gsub(/-/, "\\-", line)
	gsub(/'/, "\\(aq", line)
	gsub(/\t/, "    ", line)
	return "\\&" line
}

function mode(name) {
	if (name == current)
		return
	printf "%s", current == "code" ? ".EE\n.RE\n" : ""
	printf "%s", name == "code" ? ".RS 4\n.EX\n" : name == "prose" ? ".PP\n" : ""
	current = name
}

function prose(line) {
	if (!described++) {
		summary = line
		sub(/[.:,] .*|\.$/, "", summary)
		printf ".SH NAME\n%s \\- %s\n", text("tally-" header), text(summary)
		printf ".SH SYNOPSIS\n.B #include <tally/%s.h>\n.SH DESCRIPTION\n", header
		current = "prose"
	}
	mode(line ~ /^\t/ || (line == "" && current == "code") ? "code" : "prose")
	print line == "" && current == "prose" ? ".PP" : line ~ /^  *- / ? ".br\n" text(line) : text(line)
}

BEGIN {
	printf ".TH TALLY\\-%s 3 \"\" \"Tally %s\" \"Tally manual\"\n", toupper(header), version
	printf "" >names
}

/^#if defined\(__x86/ { hidden = 1 }
hidden && /^ \* Stores each event/ { hidden = 0; in_comment = 1 }
hidden || /^#(if|define TALLY_[A-Z_]*_H$|include|else|endif)|^TALLY_(BEGIN|END)|NOLINT/ { next }
/^\{/ { in_body = 1 }
in_body { in_body = !/^\}/; next }

/^\/\*/ { in_comment = 1; mode("") }
in_comment {
	in_comment = !/\*\//
	line = $0
	sub(/ ?\*\/$/, "", line)
	sub(/^(\/| )\* ?/, "", line)
	if (line != "" || (in_comment && $0 !~ /^\//))
		prose(line)
	next
}

/^$/ {
	if (current == "code")
		print ""
	next
}

{
	if (match($0, /tally_[a-z_0-9]+\(/) && (/^(TALLY_API|static inline)/ || /^tally_/))
		print substr($0, RSTART, RLENGTH - 1) >names
	sub(/^TALLY_API /, "")
	sub(/^\t\t+ */, "\t\t")
	mode("code")
	print text($0)
}

END {
	mode("")
	print ".SH SEE ALSO\n.BR libtally (3)"
}
