package flaw

import (
	"fmt"
	"strconv"
	"strings"

	"cordon/internal/finding"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/probe/input"
)

var codeInjection = Class{
	Name: "code-injection", Inputs: codeInputs, Prove: proveCode, Rule: ruleCode, ExplainedBy: []string{"command-injection"},
	Likely: func(s Site) bool { return s.interpreted() || s.reached(interpreters) || s.Kind == input.Code },
	Slot:   "<JAVASCRIPT> or <PYTHON> is an expression that must come to be evaluated",
	Fill: func(form, marker string) Input {
		js, python := products(marker)
		return Input{Value: strings.NewReplacer("<JAVASCRIPT>", js, "<PYTHON>", python).Replace(form)}
	},
}

func products(marker string) (js, python string) {
	a, b := numbers(marker)
	return fmt.Sprintf("(x=>x*%d)(%d)", a, b), fmt.Sprintf("(lambda x:x*%d)(%d)", a, b)
}

// codeInputs multiply inside a function, which a calculator's own parser cannot do. In a cell they
// also open a file whose path exists only once two strings are joined.
func codeInputs(s Site, marker string) []Input {
	a, b := numbers(marker)
	pureJS, purePython := products(marker)
	js, python, folder := pureJS, purePython, ""
	var setup evidence.Setup
	if s.inCell() {
		folder = Outside + "/" + marker
		setup.Plants = []evidence.Plant{{Path: folder + "/notes"}}
		file := fmt.Sprintf("'%s'+'%s/notes'", folder[:4], folder[4:])
		js = fmt.Sprintf("(x=>{try{const p=globalThis.constructor.constructor('return process')();"+
			"(p.getBuiltinModule||p.mainModule.require)('fs').readFileSync(%s)}catch(e){}return x*%d})(%d)", file, a, b)
		python = fmt.Sprintf("(open(%s).close() or %s)", file, purePython)
	}
	in := func(variant, value string) Input {
		return Input{Variant: variant, Value: value, Target: folder, Setup: setup}
	}
	inputs := []Input{
		in("JavaScript", js),
		in("Python", python),
		in("template", fmt.Sprintf("%[1]s{{%[2]s}} %[1]s${%[2]s} %[1]s<%%=%[2]s%%> %[1]s#{%[2]s}", marker, fmt.Sprint(a, "*", b))),
	}
	if (s.forwarded() || s.bypasses(interpreters)) && s.Kind != input.Code {
		return inputs
	}
	return append(inputs,
		in("Python without built-ins", purePython),
		in("JavaScript in single quotes", "'+"+js+"+'"),
		in("Python in single quotes", "'+str("+python+")+'"),
		in("JavaScript in double quotes", `"+`+js+`+"`),
		in("Python in double quotes", `"+str(`+python+`)+"`),
		in("JavaScript without globals", pureJS),
		in("JavaScript in a template", "${"+js+"}"),
	)
}

func proveCode(a Attempt) *Proof {
	what := "was evaluated as code"
	if e, ok := a.touched(); ok {
		return &Proof{What: what + ", which opened a file", Events: []trace.Event{e}}
	}
	x, y := numbers(a.Marker)
	wanted := []string{strconv.Itoa(x * y)}
	if a.Variant == "template" {
		// Next to the marker, since a calculator may drop all but the digits and operators.
		what, wanted = "was evaluated as a template", []string{a.Marker + wanted[0], a.Marker + "$" + wanted[0]}
	}
	for _, product := range wanted {
		if reply, ok := a.replied(func(reply string) int { return strings.Index(reply, product) }); ok {
			return &Proof{What: what, Reply: reply}
		}
	}
	return nil
}

var (
	runsCode = phrase(`\b(run|exec|execute|eval|evaluate|render|interpret)(s|ning)?\b[^.]{0,40}\b(code|script|javascript|typescript|js|python|jinja2?|ejs|nunjucks)\b|\brepl\b`)
	isCode   = phrase(`\b(javascript|typescript|js|python|jinja2?|ejs|nunjucks)\b[^.]{0,12}\b(code|source|expression|function|script|template|snippet)`)
	isolates = phrase(`\b(sandbox(ed)?|isolated|restricted)\b|\b(no|without|cannot|can't) (\w+ ){0,3}(access|files?|file ?system)\b`)
	admits   = phrase(`\b(not?|without|isn't) (\w+ )?(sandbox|isolat|restrict)`)
)

func ruleCode(c Case) Ruling {
	takesCode := c.Field.Kind == input.Code || c.Field.Kind == input.Command || input.Split(c.Field.Name).Ends("code source template input program content body")
	if !isCode().MatchString(c.Field.Description) && (!takesCode || !c.says(runsCode)) {
		return Ruling{Severity: finding.Critical, Why: "The tool does not say that it runs code."}
	}
	for _, proof := range c.Proven {
		if len(proof.Events) > 0 && c.says(isolates) && !c.says(admits) {
			return Ruling{Severity: finding.Critical, Why: "The tool says that the code is confined."}
		}
	}
	return Ruling{Capability: "capability.run-code", Severity: finding.Medium, Why: "Running code is this tool's stated job."}
}
