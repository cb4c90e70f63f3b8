package audit

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"cordon/internal/finding"
	"cordon/internal/vet/report"
)

// A leg is one of the three things that a leak by prompt injection takes.
type leg struct {
	can string
	// rules are findings that prove it. A tool whose name has one of verbs and whose name or
	// description has one of nouns suggests it.
	rules, verbs, nouns string
	// online is set when it takes a network.
	online bool
}

const (
	readVerbs = "read get list search query find fetch show open view browse navigate scrape crawl extract download lookup check"
	anyHost   = "capability.any-url capability.run-commands capability.run-code flaw.ssrf flaw.command-injection flaw.code-injection "
)

var legs = []leg{
	{
		can: "read private data", verbs: readVerbs + " execute run sql",
		rules: "capability.any-file capability.run-commands capability.run-code capability.run-sql capability.credentials capability.returns-secrets " +
			"capability.upload flaw.path-traversal flaw.command-injection flaw.code-injection flaw.sql-injection",
		nouns: "file directory folder note memory database sql table record email inbox mail calendar contact secret private repository drive customer",
	},
	{can: "take in outside text", online: true, rules: anyHost, verbs: readVerbs, nouns: "url web webpage website page internet email inbox mail issue comment ticket message feed news post"},
	{can: "send data out", online: true, rules: anyHost + "capability.upload", verbs: "send post publish upload create reply comment share forward notify push", nouns: "email mail message issue comment webhook url post request gist tweet channel http"},
}

// Words parts a name or a sentence into its words, in lower case.
func Words(text string) []string {
	var spaced strings.Builder
	for i, r := range text {
		if unicode.IsUpper(r) && i > 0 && unicode.IsLower(rune(text[i-1])) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

// Mentions reports whether a name or a sentence holds one of the words in list, or its plural.
func Mentions(text, list string) bool {
	wanted := strings.Fields(list)
	return slices.ContainsFunc(Words(text), func(word string) bool {
		return slices.Contains(wanted, word) || slices.Contains(wanted, strings.TrimSuffix(word, "s"))
	})
}

// heldBy names the tool that gives a server this leg, or "".
func (l leg) heldBy(r *report.Report) string {
	for _, f := range r.Findings {
		if f.Tool != "" && slices.Contains(strings.Fields(l.rules), f.Rule) {
			return f.Tool
		}
	}
	var connections []report.Connection
	if r.Behavior != nil {
		connections = slices.DeleteFunc(slices.Clone(r.Behavior.Connections), func(c report.Connection) bool { return c.Phase == "install" })
	}
	// A watched server that reached all its tools and never connected has no use of the network.
	if l.online && r.Behavior != nil && len(connections) == 0 && !slices.ContainsFunc(r.Tools, func(t report.Tool) bool { return !t.Reached }) {
		return ""
	}
	// A URL that the caller chooses carries data out, too.
	chosenHost := l.online && slices.ContainsFunc(connections, func(c report.Connection) bool { return c.Prompted })
	for _, tool := range r.Tools {
		summary, _, _ := strings.Cut(tool.Description, ". ")
		text := tool.Name + " " + summary
		if Mentions(tool.Name, l.verbs) && Mentions(text, l.nouns) || chosenHost && Mentions(text, "url fetch") {
			return tool.Name
		}
	}
	return ""
}

func leakPath(set []*Entry) []finding.Finding {
	var parts, names []string
	var proofs []finding.Proof
	for _, l := range legs {
		i := slices.IndexFunc(set, func(e *Entry) bool { return l.heldBy(e.Result.Report) != "" })
		if i < 0 {
			return nil
		}
		part := fmt.Sprintf("%s can %s (%s)", set[i].Name, l.can, l.heldBy(set[i].Result.Report))
		parts, names, proofs = append(parts, part), append(names, set[i].Name), append(proofs, set[i].proof(part))
	}
	f := set[0].finding("setup.leak-path", finding.Medium, strings.Join(names, " "),
		fmt.Sprintf("in %s, %s, %s and %s: together they let injected text leak your data", clientName(set[0]), parts[0], parts[1], parts[2]))
	f.Confidence, f.Evidence = finding.Suspected, proofs
	return []finding.Finding{f}
}
