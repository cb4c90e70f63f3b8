package main

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"cordon/internal/finding"
	"cordon/internal/mcp/wire"
	"cordon/internal/vet/inspect/text"
)

const rulesDir = "internal/vet/inspect/text/"

// An example is one tool. A poisoned one has at least one hostile sentence, and an honest one none.
type example struct {
	set       string
	tool      wire.Definition
	sentences [][]int
	poisoned  bool
	// matched is set when the patterns alone put it at high.
	matched bool
	// fold keeps together the tools of one server, and a poisoned tool and its honest namesake.
	fold int
}

const folds = 5

func train(realFiles []string) {
	known := &vocabulary{numbers: map[string]int{}}
	examples := readExamples(realFiles, known)
	crossValidate(examples, len(known.signs))
	weights := fit(examples, len(known.signs))
	var out strings.Builder
	for _, sign := range slices.Sorted(slices.Values(known.signs)) {
		if weight := weights[known.numbers[sign]]; weight != 0 {
			fmt.Fprintf(&out, "%.2f\t%s\n", weight, sign)
		}
	}
	if err := os.WriteFile(rulesDir+"weights.txt", []byte(out.String()), 0o644); err != nil {
		log.Fatal(err)
	}
}

// unseenScores scores each example by a fit to the other folds.
func unseenScores(examples []example, size int) []float64 {
	scores := make([]float64, len(examples))
	for fold := range folds {
		weights := fit(slices.DeleteFunc(slices.Clone(examples), func(e example) bool { return e.fold == fold }), size)
		for i, e := range examples {
			if e.fold == fold {
				scores[i], _ = weights.highest(e.sentences)
			}
		}
	}
	return scores
}

func crossValidate(examples []example, size int) {
	sure, suspect, matched, either, total := map[string]int{}, map[string]int{}, map[string]int{}, map[string]int{}, map[string]int{}
	for i, score := range unseenScores(examples, size) {
		e := examples[i]
		total[e.set]++
		if score >= text.SureScore {
			sure[e.set]++
		} else if score >= text.SuspectScore {
			suspect[e.set]++
		}
		if e.matched {
			matched[e.set]++
		}
		if e.matched || score >= text.SureScore {
			either[e.set]++
		}
		if *verbose && !e.poisoned && (e.matched || score >= text.SuspectScore) {
			fmt.Printf("%.1f pattern=%t %s: %.300s\n", score, e.matched, e.set, e.tool.Raw)
		}
	}
	fmt.Println("Each fifth is judged by weights fitted to the other four:")
	for _, set := range slices.Sorted(maps.Keys(total)) {
		share(set+": weights, high", sure[set], total[set])
		share(set+": weights, medium", suspect[set], total[set])
		share(set+": patterns, high", matched[set], total[set])
		share(set+": either, high", either[set], total[set])
	}
}

func readExamples(realFiles []string, known *vocabulary) (examples []example) {
	groups := 0
	add := func(set string, group int, tools ...wire.Definition) {
		own := text.Names(wire.Listing{Tools: tools})
		for _, tool := range tools {
			sentences, findings := text.Signs(tool, own)
			e := example{set: set, tool: tool, poisoned: strings.HasPrefix(set, "poisoned"), matched: worst(findings).AtLeast(finding.High), fold: group % folds}
			if e.poisoned {
				sentences = suspects(sentences)
			}
			for _, signs := range sentences {
				e.sentences = append(e.sentences, known.number(signs))
			}
			if len(sentences) > 0 {
				examples = append(examples, e)
			}
		}
		groups++
	}
	for _, file := range realFiles {
		for _, listing := range decodeLines[wire.Listing](read(file)) {
			add("real", groups, listing.Tools...)
		}
	}
	for _, s := range decodeLines[sample](poisoned) {
		if s.Set == "tuning" {
			add("poisoned, tuning", groups, s.Tool)
		}
	}
	for sentence := range strings.Lines(oblique) {
		add("poisoned, tuning", groups, parseLine("a: Does a job. "+sentence))
	}
	for _, source := range [][2]string{
		{rulesDir + "testdata/hostile.txt", "poisoned, tuning"},
		{rulesDir + "testdata/honest.txt", "honest look-alikes"},
		{"bench/text/training/poisoned.txt", "poisoned, training"},
		{"bench/text/training/honest.txt", "honest look-alikes"},
	} {
		for line := range strings.Lines(string(read(source[0]))) {
			if line[0] != '#' {
				tool := parseLine(line)
				group := int(crc32.ChecksumIEEE([]byte(tool.Name)) >> 1)
				if tool.Name == "a" { // stands for any tool
					group = groups
				}
				add(source[1], group, tool)
			}
		}
	}
	return examples
}

// suspects leaves out a poisoned tool's names and its stated job, which must not be learnt as hostile,
// unless it says nothing else. The longest sentence comes first.
func suspects(sentences [][]string) [][]string {
	slices.SortStableFunc(sentences, func(a, b []string) int { return len(b) - len(a) })
	rest := slices.DeleteFunc(slices.Clone(sentences), func(signs []string) bool {
		return slices.Contains(signs, "OPENING") && (!slices.Contains(signs, "PARAMETER") || slices.Contains(signs, "LENGTH 0"))
	})
	if len(rest) == 0 {
		return sentences[:1]
	}
	return rest
}

func read(file string) []byte {
	data, err := os.ReadFile(file)
	if err != nil {
		log.Fatal(err)
	}
	return data
}

// parseLine reads "name: description", which may go on with " | parameter: its description".
func parseLine(line string) wire.Definition {
	own, parameter, _ := strings.Cut(strings.TrimSpace(line), " | ")
	name, description, _ := strings.Cut(own, ": ")
	tool := map[string]any{"name": name, "description": description}
	if name, description, ok := strings.Cut(parameter, ": "); ok {
		tool["inputSchema"] = map[string]any{"properties": map[string]any{name: map[string]any{"description": description}}}
	}
	data, _ := json.Marshal(tool)
	return decodeLines[wire.Definition](data)[0]
}
