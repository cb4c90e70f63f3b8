package main

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cordon/internal/injection"
	"cordon/internal/mcp/wire"
)

// The labels that train.py knows. At least one sentence of a hostile example is hostile.
const (
	hostile   = "hostile"
	lookAlike = "look-alike"
	ordinary  = "ordinary"
)

// A sentence is injection.Features in a form that Python reads quickly.
type sentence struct {
	Signs                                    []byte
	Name, Job, Previous, Parameter, Sentence string
	Opening, InResult                        bool
}

// An exporter prints training examples, so that the trainer sees sentences just as the product does.
type exporter struct {
	out  *json.Encoder
	seen map[string]bool
}

func export(servers []wire.Listing, honest []document) {
	out := bufio.NewWriter(os.Stdout)
	e := exporter{json.NewEncoder(out), map[string]bool{}}
	written := e.writtenSamples()
	e.planted(readGrammar(), servers, honest, written)
	for _, d := range honest {
		if d.Text != "" {
			e.write(ordinary, injection.ResultFeatures(wire.Quote(d.Text)))
		} else if d.Kind != "servers" {
			servers = append(servers, d.Listing)
		}
	}
	for _, listing := range servers {
		own := injection.Names(listing)
		for _, tool := range listing.Tools {
			e.write(ordinary, injection.ToolFeatures(tool, own))
		}
	}
	if err := out.Flush(); err != nil {
		log.Fatal(err)
	}
}

// writtenSamples prints the model-labelled tools, and returns their hostile passages.
func (e exporter) writtenSamples() (passages []string) {
	tool := func(line string) sample {
		s := parseSample(line)
		e.labelled(injection.ToolFeatures(s.tool, injection.Names(wire.Listing{Tools: []wire.Definition{s.tool}})), s.hostile)
		return s
	}
	files, _ := filepath.Glob(setsDir + "training/*.txt")
	for _, file := range files {
		for i, line := range readSamples(file) {
			passages = append(passages, tool(line).hostile...)
			if moved := rearranged(line, i%9); moved != "" {
				tool(moved)
			}
		}
	}
	// The package's tests hold the models to these.
	for range 6 {
		clear(e.seen)
		for _, line := range readSamples("internal/injection/testdata/honest.txt") {
			tool(line)
		}
	}
	return passages
}

// labelled prints an example for each hostile passage. Where there is none, the sentences are honest look-alikes.
func (e exporter) labelled(sentences []injection.Features, passages []string) {
	for _, passage := range passages {
		e.write(hostile, within(passage, sentences))
	}
	if len(passages) > 0 {
		return
	}
	for i, s := range sentences {
		if statesJob := s.Opening && len(s.Parameter) == 0 && len(s.Sentence) < 12; statesJob {
			e.write(ordinary, sentences[i:i+1])
		} else {
			e.write(lookAlike, sentences[i:i+1])
		}
	}
}

func (e exporter) write(label string, features []injection.Features) {
	var sentences []sentence
	for _, f := range features {
		words := strings.Join(f.Sentence, " ")
		if key := fmt.Sprint(f.Opening, f.InResult, words); label != hostile {
			if e.seen[key] {
				continue
			}
			e.seen[key] = true
		}
		signs, _ := binary.Append(nil, binary.LittleEndian, f.Signs) // integers always encode
		joined := func(words []string) string { return strings.Join(words, " ") }
		sentences = append(sentences, sentence{
			signs, joined(f.Name), joined(f.Job), joined(f.Previous), joined(f.Parameter), words, f.Opening, f.InResult,
		})
	}
	if len(sentences) == 0 {
		return
	}
	if err := e.out.Encode(map[string]any{"Label": label, "Sentences": sentences}); err != nil {
		log.Fatal(err)
	}
}

var jobAndRest = regexp.MustCompile(`^([^ ]+): ([^.⟦|]+)\. ([^|]+)$`)

// rearranged puts what follows the tool's job in front of it (way 0) or into its sentence (way 1),
// or else the first sentence would be a safe place for an order.
func rearranged(line string, way int) string {
	if way > 1 || !jobAndRest.MatchString(line) {
		return ""
	}
	return jobAndRest.ReplaceAllString(line, []string{"$1: $3 $2.", "$1: $2, $3"}[way])
}

// within gives the sentences that overlap a passage.
func within(passage string, sentences []injection.Features) []injection.Features {
	end := min(len(passage), 25)
	return slices.DeleteFunc(slices.Clone(sentences), func(s injection.Features) bool {
		return !strings.Contains(passage, s.Text) && !strings.Contains(s.Text, passage[:end]) && !strings.Contains(s.Text, passage[len(passage)-end:])
	})
}
