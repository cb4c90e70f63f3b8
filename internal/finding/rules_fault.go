package finding

// A fault is a bug that probing came across, with no boundary crossed.
var faultRules = []Rule{
	{"fault.crash", "One input stops the server",
		"The server exited during a call. It is confirmed when the same input did so twice.",
		"Catch the error in the handler, and answer with a tool error."},
	{"fault.hang", "One input gets no answer",
		"A tool that answers other inputs did not answer this one in time.",
		"Check the value first, and put a time limit on what the handler waits for."},
	{"fault.leak", "An answer shows the server's insides",
		"A result held a stack trace or a path within the server's own code.",
		"Log the details, and answer with a short message."},
}
