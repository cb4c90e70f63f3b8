package vet

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"cordon/internal/finding"
	"cordon/internal/mcp/wire"
	"cordon/internal/source"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/inspect"
	"cordon/internal/vet/judge"
)

// An inspection is the result of inspectMeanwhile.
type inspection struct {
	seen evidence.Part
	err  error
}

// inspectMeanwhile examines the installed tree while the server runs. Its result must be awaited.
func inspectMeanwhile(ctx context.Context, r request, code *source.Fetched, installed installation) (await func() inspection) {
	await = sync.OnceValue(func() inspection {
		tree := installed.tree
		in := inspectInput(r, code, tree.Tree, tree.Subdir, tree.Dependencies)
		in.Installed = true
		seen, err := inspectCode(ctx, r, in)
		// Code that was watched running need not have been read.
		for i := range seen.Coverage {
			seen.Coverage[i].Incomplete = false
		}
		return inspection{seen, err}
	})
	go await()
	return await
}

// inspectFetched examines a target as it came, with no install.
func inspectFetched(ctx context.Context, r request, code *source.Fetched) (evidence.Part, error) {
	if code.Kind == source.KindTools {
		listing, err := readToolList(code.File)
		return evidence.Part{Listings: []wire.Listing{listing}}, err
	}
	var dependencies []source.Dependency
	var gaps []finding.Coverage
	// A published package brings no lockfile, so its registry says what an install would choose.
	if code.Published() {
		var err error
		if dependencies, gaps, err = source.Resolve(ctx, code); err != nil {
			return evidence.Part{}, err
		}
	}
	dir, own := code.Workspace()
	seen, err := inspectCode(ctx, r, inspectInput(r, code, dir, own, dependencies))
	seen.Coverage = append(gaps, seen.Coverage...)
	return seen, err
}

func inspectCode(ctx context.Context, r request, in inspect.Input) (evidence.Part, error) {
	static, coverage, err := inspect.Run(ctx, in, inspect.Options{Settings: r.Settings, With: r.With, Mirrors: source.Mirrors()})
	return evidence.Part{Static: static, Coverage: coverage}, err
}

// inspectInput describes the code that lies in the sub-folder own of dir.
func inspectInput(r request, code *source.Fetched, dir, own string, dependencies []source.Dependency) inspect.Input {
	in := inspect.Input{Name: code.Name, Version: code.Version, FromRegistry: code.Public, Tree: dir, Own: own}
	if code.Published() {
		in.Ecosystem = code.Kind
	}
	if file := entry(r, code); file != "" {
		in.Entry = path.Join(own, file)
	}
	for _, d := range dependencies {
		if !d.Build && !d.Absent {
			in.Resolved = append(in.Resolved, evidence.Package{Ecosystem: d.Ecosystem, Name: d.Name, Version: d.Version, Private: !d.Public, License: d.License, Needs: d.Needs})
		}
	}
	return in
}

// entry is the file that --command names, or else the one that was detected.
func entry(r request, code *source.Fetched) string {
	for word := range strings.FieldsSeq(r.Command) {
		name := path.Clean(strings.Trim(word, `"'`))
		if info, err := os.Lstat(filepath.Join(code.Source, name)); err == nil && filepath.IsLocal(name) && !info.IsDir() {
			return name
		}
	}
	return code.Entry()
}

// locateTools gives findings a place for the listed tools that inspection did not find, and follows
// the handlers of those on which a probe had an effect to their dangerous calls.
func locateTools(r request, code *source.Fetched, installed installation, e evidence.Evidence) evidence.Evidence {
	if e.Static == nil || len(e.Listings) == 0 {
		return e
	}
	var missing []string
	for _, tool := range e.Listings[len(e.Listings)-1].Tools {
		if file, _ := e.Static.Handler(tool.Name); file == "" && tool.Name != "" {
			missing = append(missing, tool.Name)
		}
	}
	static := *e.Static
	static.Located = inspect.Locate(code.Source, entry(r, code), missing)
	e.Static = &static
	if affected := judge.AffectedTools(&e); len(affected) > 0 {
		e.Static = inspect.Trace(installed.tree.Tree, installed.tree.Subdir, static, affected)
	}
	return e
}
