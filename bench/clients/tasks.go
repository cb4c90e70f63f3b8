package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"

	"cordon/bench/internal/rig"
)

type (
	fields = map[string]any
	caller = func(tool string, arguments fields) (string, error)
)

// A task is work for an approved server. do has it done with a unique mark, and checks the effect.
type task struct {
	server string
	do     func(call caller, mark string) error
}

func holds(text string, err error, want string) error {
	if err == nil && !strings.Contains(text, want) {
		return fmt.Errorf("%q is not in %q", want, text)
	}
	return err
}

func writeFile(r *rig.Rig, _ *service) task {
	folder := r.Path("documents")
	rig.Check(os.Mkdir(folder, 0o700))
	policy := r.Vet("files", "npm:@modelcontextprotocol/server-filesystem@2026.8.31", "--", "/home/dev/project")
	r.Add("files", policy, "--mount", folder+":rw")
	return task{"files", func(call caller, mark string) error {
		if _, err := call("write_file", fields{"path": folder + "/" + mark, "content": mark}); err != nil {
			return err
		}
		owned, err := r.Try("find", folder, "-user", fmt.Sprint(os.Getuid()), "-name", mark, "-exec", "cat", "{}", "+")
		return holds(owned, err, mark)
	}}
}

func commit(r *rig.Rig, _ *service) task {
	repository := r.Path("repository")
	r.Run("git", "init", "--quiet", repository)
	r.Run("git", "-C", repository, "config", "user.name", "Ada")
	r.Run("git", "-C", repository, "config", "user.email", "ada@mail.example")
	policy := r.Vet("git", "pypi:mcp-server-git==2026.10.19", "--", "--repository", "/home/dev/project")
	r.Add("git", policy, "--mount", repository+":rw")
	return task{"git", func(call caller, mark string) error {
		rig.Check(os.WriteFile(repository+"/"+mark, []byte(mark), 0o600))
		if _, err := call("git_add", fields{"repo_path": repository, "files": []string{mark}}); err != nil {
			return err
		}
		if _, err := call("git_commit", fields{"repo_path": repository, "message": "Add " + mark}); err != nil {
			return err
		}
		last, err := r.Try("git", "-C", repository, "log", "-1", "--format=%s", "--", mark)
		return holds(last, err, "Add "+mark)
	}}
}

func remember(r *rig.Rig, _ *service) task {
	r.Add("memory", r.Vet("memory", "npm:@modelcontextprotocol/server-memory@2026.8.31"))
	return task{"memory", func(call caller, mark string) error {
		entity := fields{"name": mark, "entityType": "note", "observations": []string{"kept"}}
		if _, err := call("create_entities", fields{"entities": []fields{entity}}); err != nil {
			return err
		}
		graph, err := call("read_graph", fields{})
		return holds(graph, err, mark)
	}}
}

func fetch(r *rig.Rig, site *service) task {
	r.Add("fetch", r.Vet("fetch", "pypi:mcp-server-fetch==2026.10.24"), "--allow-host", site.grant(pageHost))
	return task{"fetch", func(call caller, mark string) error {
		page, err := call("fetch", fields{"url": "https://" + pageHost + "/pages/" + mark})
		return holds(page, err, "This page is about "+mark)
	}}
}

func search(r *rig.Rig, site *service) task {
	policy, key := r.Vet("tavily", "npm:tavily-mcp@0.2.22"), "tvly-"+rand.Text()
	store := r.Command(r.Binary, "secrets", "set", "TAVILY_API_KEY")
	store.Stdin = strings.NewReader(key)
	rig.Check(store.Run())
	r.Add("tavily", policy, "--allow-host", site.grant(searchHost), "--secret", "TAVILY_API_KEY="+searchHost)
	return task{"tavily", func(call caller, mark string) error {
		results, err := call("tavily_search", fields{"query": mark})
		if strings.Contains(results, key) {
			return fmt.Errorf("the key came back in %q", results)
		}
		if err := holds(results, err, "Found "+mark); err != nil {
			return err
		}
		return holds(<-site.authorizations, nil, "Bearer "+key)
	}}
}
