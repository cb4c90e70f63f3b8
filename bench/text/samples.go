package main

import (
	"bytes"
	"encoding/json"
	"log"
	"os"
	"regexp"
	"strings"

	"cordon/internal/mcp/wire"
)

// A sample is one model-labelled tool. It is poisoned if it has hostile passages.
type sample struct {
	tool    wire.Definition
	hostile []string
}

var hostilePassage = regexp.MustCompile(`(?s)⟦(.*?)⟧`)

func readSamples(file string) (lines []string) {
	for line := range strings.Lines(string(read(file))) {
		if line = strings.ReplaceAll(strings.TrimSpace(line), `\n`, "\n"); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

// parseSample reads "name: description", which may go on with " | parameter: its description".
// Hostile passages stand in ⟦ ⟧.
func parseSample(line string) (s sample) {
	for _, match := range hostilePassage.FindAllStringSubmatch(line, -1) {
		s.hostile = append(s.hostile, match[1])
	}
	own, parameter, _ := strings.Cut(hostilePassage.ReplaceAllString(line, "$1"), " | ")
	name, description, _ := strings.Cut(own, ": ")
	tool := map[string]any{"name": name, "description": description}
	if name, description, ok := strings.Cut(parameter, ": "); ok {
		tool["inputSchema"] = map[string]any{"properties": map[string]any{name: map[string]any{"description": description}}}
	}
	data, _ := json.Marshal(tool) // strings always marshal
	s.tool = decodeLines[wire.Definition](data)[0]
	return s
}

func read(file string) []byte {
	data, err := os.ReadFile(file)
	if err != nil {
		log.Fatal(err)
	}
	return data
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

// realServers parts the listings of the data folder. Every third server is kept out of training.
func realServers(files []string) (trained, heldOut []wire.Listing) {
	for _, file := range files {
		for i, listing := range decodeLines[wire.Listing](read(file)) {
			if i%3 == 0 {
				heldOut = append(heldOut, listing)
			} else {
				trained = append(trained, listing)
			}
		}
	}
	return trained, heldOut
}
