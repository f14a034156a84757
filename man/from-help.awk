# Turns `tally COMMAND --help` into its manual page, so that the two cannot differ.
# Variables: command, summary, version, docs.

function text(line) {
	gsub(/\\/, "\\e", line)
	gsub(/-/, "\\-", line)
	gsub(/'/, "\\(aq", line)
	return "\\&" line
}

function section(name) {
	if (name != current)
		printf "%s.SH %s\n", current == "SYNOPSIS" || current == "EXAMPLES" ? ".fi\n" : "", name
	if (name != current && (name == "SYNOPSIS" || name == "EXAMPLES"))
		print ".nf"
	current = name
}

BEGIN {
	printf ".TH TALLY\\-%s 1 \"\" \"Tally %s\" \"Tally manual\"\n", toupper(command), version
	printf ".SH NAME\ntally\\-%s \\- %s\n", command, summary
	section("SYNOPSIS")
}

/^$/ {
	after_blank = 1
	next
}

current == "SYNOPSIS" && !after_blank && heading == "" {
	sub(/^(Usage:)? +/, "")
	print text($0)
	next
}

/^Examples?:/ {
	section("EXAMPLES")
	after_blank = 0
	next
}

current == "EXAMPLES" && /^ / {
	sub(/^  /, "")
	print text($0)
	next
}

/^ +--?[A-Za-z]/ && !/^        / {
	section("OPTIONS")
	if (heading != "")
		print ".SS " heading
	heading = ""
	sub(/^ +/, "")
	# Flags, and the capitals that stand for their values.
	match($0, /^(--?[A-Za-z-]+(\[?[ =][A-Z][A-Z:.]*\]?)?, )*--?[A-Za-z-]+(\[?[ =][A-Z][A-Z:.]*\]?( |$))?/)
	flags = substr($0, 1, RLENGTH)
	rest = substr($0, RLENGTH + 1)
	sub(/ $/, "", flags)
	sub(/^ +/, "", rest)
	printf ".TP\n\\fB%s\\fR\n%s\n", text(flags), text(rest)
	after_blank = 0
	next
}

/^ / {
	flush_heading()
	sub(/^ +/, "")
	print text($0)
	next
}

# A line alone before options heads them; otherwise it starts a paragraph.
function flush_heading() {
	if (heading == "")
		return
	section(current == "SYNOPSIS" || current == "DESCRIPTION" ? "DESCRIPTION" : "NOTES")
	print (paragraphs[current]++ ? ".PP\n" : "") heading
	heading = ""
}

{
	flush_heading()
	if (after_blank)
		heading = text($0)
	else
		print text($0)
	after_blank = 0
}

END {
	flush_heading()
	section("SEE ALSO")
	printf ".BR tally (1),\nand the manual in\n.IR %s .\n", text(docs)
}
