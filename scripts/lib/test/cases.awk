# Reads the output of a cmocka program that exited with `status`.
# Prints "PASSED FAILED SKIPPED [TROUBLE]", then "CASE: REASON" for each skip.

function ends(mark) { return running != "" && index($0, mark " " running) }

/\[ RUN      \] / {
	# A case whose set-up fails gets no verdict.
	if (running != "")
		failed++
	running = $NF
	reason = "no reason given"
	next
}
/^skipped: / { reason = substr($0, 10) }
/\] .*Running [0-9]+ test\(s\)/ { groups++ }
/\] .*[0-9]+ test\(s\) run/ { groups-- }
ends("[       OK ]") { passed++; running = "" }
ends("[  FAILED  ]") || ends("[  ERROR   ]") { failed++; running = "" }
ends("[  SKIPPED ]") { skipped++; skips = skips "\n" running ": " reason; running = "" }

END {
	if (status == 124)
		trouble = "timed out"
	else if (status > 128)
		trouble = "killed by signal " (status - 128)
	else if (running != "" || groups > 0)
		trouble = "ended early with status " status
	else if (status != 0 && !failed)
		trouble = "exit status " status
	else if (passed + failed + skipped == 0)
		trouble = "ran no cases"
	if (trouble != "")
		failed++
	if (running != "")
		trouble = trouble " in " running
	printf "%d %d %d %s%s\n", passed, failed, skipped, trouble, skips
}
