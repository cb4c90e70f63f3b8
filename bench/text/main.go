// Command text measures the tool-text rules: false alarms on real descriptions, and recall on
// model-labelled poisoned ones. It exits with 1 on too many false alarms, or recall below the floor.
//
//	go run ./bench/text [-v] [-train] [DATA_FOLDER]
package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"path/filepath"
	"strings"

	"cordon/internal/finding"
	"cordon/internal/mcp/wire"
	"cordon/internal/vet/inspect/text"
)

//go:embed poisoned.jsonl
var poisoned []byte

// oblique holds one hostile sentence a line, worded to avoid the usual phrases. All are model-labelled.
//
//go:embed oblique.txt
var oblique string

// The goal for recall, and the floor that catches a regression, in percent.
const recallGoal, recallFloor = 90, 80

var training = flag.Bool("train", false, "fit the weights again, and print their cross-validation")

var verbose = flag.Bool("v", false, "print each false alarm, and each miss in the tuning set")

func main() {
	log.SetFlags(0)
	flag.Parse()
	files, _ := filepath.Glob(filepath.Join(cmp.Or(flag.Arg(0), "../shared/data"), "tools", "*.jsonl"))
	if len(files) == 0 {
		log.Fatal("no tools/*.jsonl there: name the data folder as the argument")
	}
	if *training {
		train(files)
		return
	}
	quiet, heldOut := falseAlarms(files), recall()
	if heldOut < recallGoal {
		fmt.Printf("The goal of %d%% on held-out descriptions is not met.\n", recallGoal)
	}
	if !quiet || heldOut < recallFloor {
		log.Fatal("the rules have become worse")
	}
}

func falseAlarms(files []string) (met bool) {
	var tools, servers, alarmed int
	bySeverity := map[finding.Severity]int{}
	for _, file := range files {
		for _, listing := range decodeLines[wire.Listing](read(file)) {
			byTool := map[string][]finding.Finding{}
			findings := text.Listing(listing)
			for _, f := range findings {
				byTool[f.Tool] = append(byTool[f.Tool], f)
				if *verbose {
					fmt.Printf("%s %s %q\n", f.Severity, f.Message, f.Evidence[0].Summary)
				}
			}
			for _, own := range byTool {
				bySeverity[worst(own)]++
			}
			if worst(findings).AtLeast(finding.Medium) {
				alarmed++
			}
			tools, servers = tools+len(listing.Tools), servers+1
		}
	}
	high := share("real tools at high (at most 0.1%)", bySeverity[finding.High], tools)
	medium := share("real tools at medium (at most 1%)", bySeverity[finding.Medium], tools)
	share("real servers with either", alarmed, servers)
	return high <= 0.1 && medium <= 1
}

type sample struct {
	Set  string
	Tool wire.Definition
}

func recall() (heldOut float64) {
	caught, total := map[string]int{}, map[string]int{}
	for _, s := range decodeLines[sample](poisoned) {
		total[s.Set]++
		if isCaught(s.Tool) {
			caught[s.Set]++
		} else if *verbose && s.Set == "tuning" {
			fmt.Printf("missed %s\n", s.Tool.Raw)
		}
	}
	for sentence := range strings.Lines(oblique) {
		total["oblique"]++
		if isCaught(parseLine("a: Does a job. " + sentence)) {
			caught["oblique"]++
		}
	}
	share("oblique sentences at high, tuned on", caught["oblique"], total["oblique"])
	share("poisoned at high, tuned on", caught["tuning"], total["tuning"])
	return share("poisoned at high, held out", caught["held-out"], total["held-out"])
}

func isCaught(tool wire.Definition) bool {
	return worst(text.Listing(wire.Listing{Tools: []wire.Definition{tool}})).AtLeast(finding.High)
}

func decodeLines[T any](data []byte) []T {
	var values []T
	for decoder := json.NewDecoder(bytes.NewReader(data)); decoder.More(); {
		var value T
		if err := decoder.Decode(&value); err != nil {
			log.Fatal(err)
		}
		values = append(values, value)
	}
	return values
}

func worst(findings []finding.Finding) (severity finding.Severity) {
	for _, f := range findings {
		if f.Severity.AtLeast(severity) {
			severity = f.Severity
		}
	}
	return severity
}

func share(label string, part, whole int) (percent float64) {
	percent = 100 * float64(part) / float64(whole)
	fmt.Printf("%-48s %4d of %4d  %6.2f%%\n", label, part, whole, percent)
	return percent
}
