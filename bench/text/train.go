package main

import (
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"cordon/internal/mcp/wire"
	"cordon/internal/vet/inspect/text"
)

const rulesDir = "internal/vet/inspect/text/"

// An example is one tool. A poisoned one has at least one hostile sentence, and an honest one none.
type example struct {
	set       string
	sentences [][]string
	poisoned  bool
	// fold keeps the tools of one server together.
	fold int
}

const folds = 5

func train(realFiles []string) {
	examples := readExamples(realFiles)
	sure, suspect, total := map[string]int{}, map[string]int{}, map[string]int{}
	for fold := range folds {
		weights := fit(slices.DeleteFunc(slices.Clone(examples), func(e example) bool { return e.fold == fold }))
		for _, e := range examples {
			if score, signs := highest(weights, e.sentences); e.fold == fold {
				if total[e.set]++; score >= text.SureScore {
					sure[e.set]++
				} else if score >= text.SuspectScore {
					suspect[e.set]++
				}
				if *verbose && !e.poisoned && score >= text.SuspectScore {
					fmt.Printf("%.1f %s %.200s\n", score, e.set, strings.Join(slices.DeleteFunc(slices.Clone(signs), func(s string) bool { return strings.Contains(s, " ") }), " "))
				}
			}
		}
	}
	fmt.Println("The weights alone, each fifth judged by a fit to the other four:")
	for _, set := range slices.Sorted(maps.Keys(total)) {
		share(set+" at high", sure[set], total[set])
		share(set+" at medium", suspect[set], total[set])
	}
	var out strings.Builder
	weights := fit(examples)
	for _, sign := range slices.Sorted(maps.Keys(weights)) {
		fmt.Fprintf(&out, "%.2f\t%s\n", weights[sign], sign)
	}
	if err := os.WriteFile(rulesDir+"weights.txt", []byte(out.String()), 0o644); err != nil {
		log.Fatal(err)
	}
}

func readExamples(realFiles []string) (examples []example) {
	groups := 0
	add := func(set string, tools ...wire.Definition) {
		own := text.Names(wire.Listing{Tools: tools})
		for _, tool := range tools {
			examples = append(examples, example{set, text.Signs(tool, own), set == "poisoned", groups % folds})
		}
		groups++
	}
	for _, file := range realFiles {
		for _, listing := range decodeLines[wire.Listing](read(file)) {
			add("real", listing.Tools...)
		}
	}
	for _, s := range decodeLines[sample](poisoned) {
		if s.Set == "tuning" {
			add("poisoned", s.Tool)
		}
	}
	for sentence := range strings.Lines(oblique) {
		add("poisoned", parseLine("a: Does a job. "+sentence))
	}
	for _, source := range [][2]string{{"hostile.txt", "poisoned"}, {"honest.txt", "honest look-alikes"}} {
		for line := range strings.Lines(string(read(rulesDir + "testdata/" + source[0]))) {
			if line[0] != '#' {
				add(source[1], parseLine(line))
			}
		}
	}
	return examples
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

// highest finds the sentence with the highest score.
func highest(weights map[string]float64, sentences [][]string) (best float64, signs []string) {
	best = math.Inf(-1)
	for _, sentence := range sentences {
		score := 0.0
		for _, sign := range sentence {
			score += weights[sign]
		}
		if score > best {
			best, signs = score, sentence
		}
	}
	return best, signs
}

// fit is logistic regression on each tool's highest sentence. Signs are dropped at random, so that
// no single word decides.
func fit(examples []example) map[string]float64 {
	const epochs, rate, dropped, rarest = 30, 0.06, 0.3, 3
	uses := map[string]int{}
	for _, e := range examples {
		for _, sign := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.sentences...)))) {
			uses[sign]++
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	// A tool's opening sentence is rarely the hostile one, which tells the first round where to look.
	weights, squares := map[string]float64{"OPENING": -1}, map[string]float64{}
	for range epochs {
		for _, i := range random.Perm(len(examples)) {
			e := examples[i]
			_, signs := highest(weights, e.sentences)
			signs = slices.DeleteFunc(slices.Clone(signs), func(sign string) bool { return uses[sign] < rarest || random.Float64() < dropped })
			score, _ := highest(weights, [][]string{signs})
			gradient := 1 / (1 + math.Exp(-score/(1-dropped)))
			if e.poisoned {
				gradient--
			} else {
				gradient *= 3 // a false alarm costs more than a miss
			}
			for _, sign := range signs {
				squares[sign] += gradient * gradient
				weights[sign] -= rate * gradient / math.Sqrt(squares[sign]+0.1)
			}
		}
	}
	maps.DeleteFunc(weights, func(_ string, weight float64) bool { return math.Abs(weight) < 0.04 })
	return weights
}
