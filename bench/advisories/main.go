// Command advisories compares cordon's matches with osv-scanner's, on versions at both sides of each
// range in the records, and its package lists with syft's, on lockfiles that the real tools write.
// It needs osv-scanner, syft, npm and uv, and exits with 1 on a difference that it cannot explain.
//
//	go run ./bench/advisories [DATA_FOLDER [PROJECT...]]
package main

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"cordon/bench/internal/rig"
	"cordon/internal/vet/evidence"
)

func main() {
	flag.Parse()
	rig.Main(func(r *rig.Rig) bool {
		same := compareMatches(r, rig.Must(filepath.Abs(filepath.Join(cmp.Or(flag.Arg(0), "../shared/data"), "osv"))))
		for _, project := range append(realProjects(r), flag.Args()[min(1, flag.NArg()):]...) {
			same = compareLists(r, project) && same
		}
		return same
	})
}

func scan(r *rig.Rig, project string, env ...string) *evidence.Static {
	dir := filepath.Join(r.Dir, "run")
	command := r.Command(r.Binary, "scan", project, "--run-dir", dir)
	command.Env, command.Stdout, command.Stderr = append(command.Env, env...), nil, nil
	_ = command.Run() // Findings make the exit status 1; a failure leaves no evidence.
	return rig.Must(evidence.Load(dir)).Static
}

func write(path string, data []byte) {
	rig.Check(os.MkdirAll(filepath.Dir(path), 0o755))
	rig.Check(os.WriteFile(path, data, 0o644))
}

// only gives the keys of a that b lacks.
func only[T, U any](a map[string]T, b map[string]U) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a)), func(key string) bool { _, both := b[key]; return both })
}

func printEach(label string, items []string) {
	for _, item := range items {
		fmt.Printf("  %s: %s\n", label, item)
	}
}
