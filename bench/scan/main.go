//go:build linux

// Command scan times cordon scan and syft on made-up installed projects of 1,000 and 10,000 packages,
// with advisories from the data folder. It exits with 1 when a target is missed.
//
//	go run ./bench/scan [DATA_FOLDER]
package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"cordon/bench/internal/rig"
	"cordon/internal/vet/evidence"
)

const rounds = 5

type cost struct{ seconds, megabytes float64 }

func main() {
	flag.Parse()
	rig.Main(func(r *rig.Rig) bool {
		records := rig.Must(filepath.Abs(filepath.Join(cmp.Or(flag.Arg(0), "../shared/data"), "osv")))
		r.Env = append(r.Env, "CORDON_OSV_DB="+records, "SYFT_CHECK_FOR_APP_UPDATE=false")
		var ours, theirs []cost
		fmt.Printf("| packages | cordon scan | syft | time ratio | memory ratio |\n| --- | --- | --- | --- | --- |\n")
		for _, size := range []int{1000, 10_000} {
			project, run := makeProject(r, size), filepath.Join(r.Dir, "run")
			a := measure(r, r.Binary, "scan", project, "--run-dir", run)
			b := measure(r, "syft", "scan", "dir:"+project, "--quiet", "--output", "cyclonedx-json="+filepath.Join(r.Dir, "syft.json"))
			if listed := len(rig.Must(evidence.Load(run)).Static.Packages) - 1; listed != size {
				rig.Check(fmt.Errorf("%d of %d packages were listed", listed, size))
			}
			fmt.Printf("| %d | %.2f s, %.0f MB | %.2f s, %.0f MB | %.2f | %.2f |\n", size, a.seconds, a.megabytes, b.seconds, b.megabytes, a.seconds/b.seconds, a.megabytes/b.megabytes)
			ours, theirs = append(ours, a), append(theirs, b)
		}
		fmt.Printf("\nTen times the packages take %.1f times the time and %.1f times the memory.\n", ours[1].seconds/ours[0].seconds, ours[1].megabytes/ours[0].megabytes)
		return ours[0].seconds < min(2, theirs[0].seconds) && ours[0].megabytes < min(300, theirs[0].megabytes) &&
			ours[1].seconds < 12*ours[0].seconds && ours[1].megabytes < 10*ours[0].megabytes
	})
}

// measure gives the median time and the peak memory.
func measure(r *rig.Rig, argv ...string) (c cost) {
	var times []float64
	for range rounds {
		command, start := r.Command(argv...), time.Now()
		command.Stdout, command.Stderr = nil, nil
		rig.Check(command.Run())
		times = append(times, time.Since(start).Seconds())
		c.megabytes = max(c.megabytes, float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
	}
	slices.Sort(times)
	c.seconds = times[rounds/2]
	return c
}

// makeProject writes a lockfile and the matching node_modules, in which each package needs the next three.
func makeProject(r *rig.Rig, size int) string {
	dir := filepath.Join(r.Dir, fmt.Sprint("project-", size))
	write := func(name string, data []byte) {
		rig.Check(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		rig.Check(os.WriteFile(filepath.Join(dir, name), data, 0o644))
	}
	encode := func(value any) []byte { return rig.Must(json.MarshalIndent(value, "", "  ")) }
	root := map[string]any{"name": "project", "version": "1.0.0", "main": "index.js", "dependencies": map[string]string{"package-0": "^1.0.0"}}
	write("package.json", encode(root))
	write("index.js", []byte("require('package-0');\n"))
	locked := map[string]any{"": root}
	for i := range size {
		name, needs := fmt.Sprint("package-", i), map[string]string{}
		for next := i + 1; next < min(i+4, size); next++ {
			needs[fmt.Sprint("package-", next)] = "^1.0.0"
		}
		locked["node_modules/"+name] = map[string]any{
			"version": "1.0.0", "license": "MIT", "dependencies": needs, "integrity": fmt.Sprintf("sha512-%086d==", i),
			"resolved": fmt.Sprintf("https://registry.npmjs.org/%s/-/%[1]s-1.0.0.tgz", name),
		}
		write("node_modules/"+name+"/package.json", encode(map[string]any{"name": name, "version": "1.0.0", "license": "MIT", "dependencies": needs}))
		write("node_modules/"+name+"/index.js", []byte("module.exports = {};\n"))
	}
	write("package-lock.json", encode(map[string]any{"name": "project", "lockfileVersion": 3, "packages": locked}))
	return dir
}
