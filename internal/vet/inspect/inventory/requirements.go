package inventory

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"cordon/internal/vet/evidence"
)

const maxIncludes = 50

// requirements is the state of reading one pip requirements file and those that it includes.
type requirements struct {
	sheet
	seen  []string
	index string
	// compiled is set when hashes or "# via" notes show that a tool listed the whole tree.
	compiled bool
	// neededBy maps a name to the packages that its "# via" note names.
	neededBy map[string][]string
}

func parseRequirements(f file) (sheet, error) {
	r := requirements{neededBy: map[string][]string{}}
	r.read(f)
	if !r.compiled {
		return r.sheet, nil
	}
	needs := map[string][]string{}
	for name, parents := range r.neededBy {
		for _, parent := range parents {
			needs[parent] = append(needs[parent], name)
		}
	}
	for _, p := range r.wanted {
		p.Direct = len(r.neededBy[p.Name]) == 0 || slices.Contains(r.neededBy[p.Name], "")
		r.resolved = append(r.resolved, entry{Package: p, needs: needs[p.Name]})
	}
	r.wanted = nil
	return r.sheet, nil
}

func (r *requirements) read(f file) {
	r.seen = append(r.seen, f.name)
	var statement strings.Builder
	number, start, inVia := 0, 1, false
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", " ").Replace(string(f.data)) + "\n\n") {
		number++
		code, comment, _ := strings.Cut(" "+line, " #")
		code, continued := strings.CutSuffix(strings.TrimSpace(code), `\`)
		if statement.WriteString(code + " "); continued {
			continue
		}
		r.statement(f, strings.TrimSpace(statement.String()), start)
		statement.Reset()
		start = number + 1
		parent, startsVia := strings.CutPrefix(strings.TrimSpace(comment)+" ", "via ")
		inVia = len(r.wanted) > 0 && (startsVia || inVia && code == "" && comment != "")
		if parent = strings.TrimSpace(parent); inVia && parent != "" {
			// "-r requirements.in" and "project (pyproject.toml)" have no name: they mean a direct dependency.
			name := r.wanted[len(r.wanted)-1].Name
			r.compiled, r.neededBy[name] = true, append(r.neededBy[name], pythonWanted(parent).Name)
		}
	}
}

func (r *requirements) statement(f file, text string, line int) {
	option, value := text, ""
	if len(text) > 2 && text[0] == '-' && text[1] != '-' {
		option, value = text[:2], strings.TrimSpace(text[2:])
	} else if at := strings.IndexAny(text, " ="); at >= 0 {
		option, value = text[:at], strings.Trim(text[at:], " =")
	}
	switch option {
	case "":
	case "-r", "--requirement":
		r.include(f, path.Join(path.Dir(f.name), value))
	case "-i", "--index-url":
		r.index = value
	case "-e", "--editable":
		r.want(f, value, line)
	default:
		if text[0] != '-' {
			r.want(f, text, line)
		}
	}
}

func (r *requirements) include(from file, name string) {
	if slices.Contains(r.seen, name) {
		return
	}
	data, err := from.tree.Read(name, maxManifest)
	if len(r.seen) >= maxIncludes {
		err = fmt.Errorf("more than %d included files", maxIncludes)
	}
	if err != nil {
		r.unread = append(r.unread, fmt.Sprintf("%s (%v)", name, err))
		return
	}
	r.read(file{from.tree, name, asMeant(data)})
}

func (r *requirements) want(f file, text string, line int) {
	text, options, _ := strings.Cut(text, " --")
	r.compiled = r.compiled || strings.HasPrefix(options, "hash")
	p := pythonWanted(text)
	switch supplier := supplierOf(text); {
	case supplier == evidence.Folder:
		return
	case p.Name == "" && supplier == evidence.URL:
		address, egg, _ := strings.Cut(text, "#egg=")
		egg, _, _ = strings.Cut(egg, "&")
		guess, _, _ := strings.Cut(path.Base(address), ".")
		p = evidence.Package{Ecosystem: evidence.PyPI, Name: normalName(evidence.PyPI, cmp.Or(egg, guess)), Supplier: supplier, From: address}
	case p.Name == "":
		r.unread = append(r.unread, fmt.Sprintf("%s (line %d is not a requirement)", f.name, line))
		return
	}
	base := path.Base(f.name)
	p.From, p.Place = cmp.Or(p.From, r.index), evidence.Place{File: f.name, Line: line}
	p.Dev = strings.Contains(base, "dev") || strings.Contains(base, "test")
	r.wanted = append(r.wanted, p)
}
