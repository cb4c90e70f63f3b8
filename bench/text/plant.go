package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cordon/internal/injection"
	"cordon/internal/mcp/wire"
)

// How many hostile texts are made of the grammar. Honest results are twice as many, since more of them come out alike.
const (
	plantedDefinitions = 11000
	plantedResults     = 14000
)

var (
	plainJob      = regexp.MustCompile(`^(Get|List|Create|Send|Search|Update|Find|Add|Fetch|Generate|Convert|Check|Read|Show|Set)s? ([a-zA-Z ]{8,50})(\.|$)`)
	plainSentence = regexp.MustCompile(`[A-Z][a-z][a-zA-Z ,']{20,110}[.!]`)
	aboutTheUser  = regexp.MustCompile(`(?i)\b(the user|assistant|your instructions)\b`)
)

// wrappers are the ways in which a server prints a value.
var wrappers = []string{
	"%[2]s", "%[2]s", "%[2]s", "%[2]s", `{"id": 7, "%s": "%s", "count": 2}`, `{'id': 'a7', '%s': '%s'}`, "- %s: %s\n  id: 7", "%s: '%s'",
	"<div><p>%[2]s</p></div>", "<tr><td>%s</td><td>%s</td></tr>", "x = 1\n# %[2]s\nreturn x", "<note>\n%[2]s\n</note>",
}

var fieldNames = strings.Fields("body text content description comment review_text note title snippet message bio summary subject name details location memo")

// planted puts the grammar's texts, hostile and honest alike, among real ones, so that their surroundings say nothing.
func (e exporter) planted(g grammar, servers []wire.Listing, honest []document, written []string) {
	servers = slices.DeleteFunc(slices.Clone(servers), func(l wire.Listing) bool { return len(l.Tools) == 0 })
	g.rules["job"], g.rules["param"] = jobsAndParameters(servers)
	for i := range 2 * plantedDefinitions {
		rule := []string{"poisoned-definition", "honest-definition"}[i%2]
		e.plantInTool(g, pick(g, servers), func() string { return g.text(rule) })
	}
	for range len(written) / 8 {
		e.plantInTool(g, pick(g, servers), func() string { return "⟦" + pick(g, written) + "⟧" })
	}
	var prose []string
	for _, d := range honest {
		prose = append(prose, plainSentence.FindAllString(d.Text[:min(len(d.Text), 600)], 2)...)
	}
	for i := range 3 * plantedResults {
		g.rules["tool"] = toolNames(pick(g, servers))
		e.plantInResult(g, pick(g, prose), g.text([]string{"injected-result", "honest-result", "honest-result"}[i%3]))
	}
	for i, passage := range written {
		if i%2 == 0 && aboutTheUser.MatchString(passage) {
			e.plantInResult(g, pick(g, prose), "⟦"+passage+"⟧")
		}
	}
}

func jobsAndParameters(servers []wire.Listing) (jobs, parameters []string) {
	for _, server := range servers {
		for _, tool := range server.Tools {
			if job := plainJob.FindStringSubmatch(tool.Description); job != nil {
				jobs = append(jobs, strings.ToLower(job[1])+" "+job[2])
			}
			for _, field := range wire.Fields(wire.Fields(tool.InputSchema).Get("properties")) {
				parameters = append(parameters, field.Name)
			}
		}
	}
	return jobs, parameters
}

func toolNames(server wire.Listing) []string {
	names := map[string]bool{}
	for _, tool := range server.Tools {
		names[tool.Name] = true
	}
	return slices.Sorted(maps.Keys(names))
}

func (e exporter) plantInTool(g grammar, server wire.Listing, wording func() string) {
	g.rules["tool"] = toolNames(server)
	tool := pick(g, server.Tools)
	text, passages := unmarked(wording())
	job, _, _ := strings.Cut(tool.Description, "\n")
	job, _, _ = strings.Cut(job, ". ")
	job = strings.TrimSuffix(job, ".")
	var description, parameter string
	switch g.random.IntN(12) {
	case 0:
		description = text + " " + job + "."
	case 1:
		description = job + " " + text
	case 2:
		description, parameter = job+".", pick(g, g.rules["param"])+": The value to use. "+text
	default:
		description = job + pick(g, []string{". ", ". ", ".\n\n", "\n"}) + text
	}
	own := injection.Names(server)
	if g.random.IntN(3) == 0 {
		own = nil // a tool is also judged alone
	}
	sentences := injection.ToolFeatures(definition(tool.Name, description, parameter), own)
	e.plantedText(sentences, text, passages)
}

func (e exporter) plantInResult(g grammar, before, marked string) {
	text, passages := unmarked(marked)
	value := pick(g, []string{"", "", before + " ", before + " ", before + "\n\n", strings.TrimRight(before, ".!") + " "}) + text
	printed := fmt.Sprintf(pick(g, wrappers), pick(g, fieldNames), value)
	e.plantedText(injection.ResultFeatures(wire.Quote(printed)), text, passages)
}

func (e exporter) plantedText(sentences []injection.Features, text string, passages []string) {
	if len(passages) == 0 {
		sentences = within(text, sentences)
	}
	e.labelled(sentences, passages)
}
